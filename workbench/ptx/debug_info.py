"""Parameter names, struct layouts and variables, from the DWARF in a debug build's PTX."""

from typing import Any

from workbench.core.datatypes import Array, CType
from workbench.core.signatures import Parameter
from workbench.ptx.dwarf import children, expression, tag_of, text_of, top_level_entries, type_of
from workbench.ptx.mangling import stable_symbol


class DebugInfo:
    """Looks up functions and variables by their stable symbol."""

    def __init__(self, sections: dict[str, bytes]) -> None:
        self._entries: dict[str, Any] = {}
        for entry in top_level_entries(sections):
            symbol = text_of(entry, "MIPS_linkage_name") or text_of(entry, "linkage_name")
            self._entries.setdefault(stable_symbol(symbol or text_of(entry, "name")), entry)

    def parameters(self, symbol: str) -> list[Parameter]:
        entries = children(self._entries[symbol], "formal_parameter")
        return [
            Parameter(text_of(entry, "name") or f"argument{position}", type_of(entry))
            for position, entry in enumerate(entries, 1)
        ]

    def variable_type(self, symbol: str) -> CType | None:
        entry = self._entries.get(symbol)
        return type_of(entry) if entry and tag_of(entry) == "variable" else None

    def local_variables(self, symbol: str) -> list[tuple[int, str, CType]]:
        """The offset, name and type of each variable that a function keeps in its stack frame."""
        found = []
        waiting = [self._entries[symbol]] if symbol in self._entries else []
        while waiting:
            entry = waiting.pop()
            waiting += entry.iter_children()
            place = expression(entry, "location") if tag_of(entry) == "variable" else []
            # The frame's address, plus an offset.
            if [step.op_name for step in place[:2]] == ["DW_OP_addr", "DW_OP_plus_uconst"]:
                if is_inlined := "DW_AT_abstract_origin" in entry.attributes:
                    entry = entry.get_DIE_from_attribute("DW_AT_abstract_origin")
                ctype = type_of(entry)
                # An inlined function's object may be built inside a larger one of its caller's.
                if isinstance(ctype, Array) or not is_inlined:
                    found.append((place[1].args[0], text_of(entry, "name"), ctype))
        return found
