"""The state of one function that is being instrumented: its variables, checks and fault stubs."""

from collections.abc import Collection, Mapping

from workbench.backends.gpu.guard.plan import Check, CheckSite, GuardPlan
from workbench.core.accesses import LOCAL_FRAME, PARAMETERS, Extent
from workbench.core.datatypes import Pointer
from workbench.ptx.mangling import variable_name
from workbench.ptx.origins import Origins, Slot
from workbench.ptx.program import Function, Instruction, Program, PtxVariable

SPACE_BITS = {"global": 1, "shared": 2, "local": 4, "const": 8, "param": 16}


def extent_of(variable: PtxVariable) -> Extent:
    name = {"local": LOCAL_FRAME, "param": PARAMETERS}.get(variable.space)
    is_dynamic = variable.space == "shared" and not variable.size
    name = variable.label or name or variable_name(variable.name)
    return Extent(name, variable.space, variable.size, is_dynamic=is_dynamic, symbol=variable.name)


def plain(name: str) -> str:
    """Removes the suffix that the parser gives to the names of inner scopes."""
    return name.partition("#")[0]


class Body:
    """`slots` is None unless the function is the kernel."""

    def __init__(
        self,
        program: Program,
        function: Function,
        plan: GuardPlan,
        own_paths: Collection[str],
        slots: Mapping[Slot, Pointer] | None,
    ) -> None:
        self.program = program
        self.function = function
        self.plan = plan
        self._own_paths = own_paths
        self.is_kernel = slots is not None
        self.slots = slots or {}
        self.origins = Origins(function, self.slots)
        self.variables = program.variables | {found.name: found for found in function.declared}
        self.stubs: list[str] = []
        self.has_untraced_address = False

    def site(self, instruction: Instruction, check: Check) -> int:
        own = (at for at in instruction.locations if at.path in self._own_paths)
        self.plan.sites.append(CheckSite(next(own, None), check))
        return len(self.plan.sites) - 1

    def stop(self, instruction: Instruction, check: Check, value: str = "") -> str:
        """A jump to a stub that records the fault. `value` is code that sets %wb_value.

        It may set %wb_limit too. Both are arguments of the FAULT helper.
        """
        site = self.site(instruction, check)
        value = value or "mov.u64 %wb_value, 0;"
        opening = f"$wb_stop_{site}: mov.u32 %wb_site, {site}; mov.u64 %wb_limit, 0;"
        self.stubs += [f"{opening} {value} bra $wb_fault;"]
        return f"bra $wb_stop_{site};"

    def space_of(self, variable: PtxVariable) -> str:
        """Taking the address of a device function's parameter puts it in local memory."""
        return "local" if variable.space == "param" and not self.is_kernel else variable.space

    def bounds_of_variable(self, variable: PtxVariable, bits: int, is_generic: bool) -> list[str]:
        start, size = f"%wb_start{bits}", f"%wb_size{bits}"
        code = [f"mov.u{bits} {start}, {plain(variable.name)};"]
        if is_generic:
            code.append(f"cvta.{self.space_of(variable)}.u{bits} {start}, {start};")
        if variable.size or variable.space != "shared":
            return [*code, f"mov.u{bits} {size}, {variable.size};"]
        code.append("mov.u32 %wb_size32, %dynamic_smem_size;")
        return [*code, "cvt.u64.u32 %wb_size64, %wb_size32;"] if bits == 64 else code
