import torch
from torch import Tensor


def inputs(
    m: int, n: int, key_range: int = 50, shift: float = 0.0, infinite: float = 0.0
) -> dict[str, Tensor]:
    """A small `key_range` makes ties. `shift` moves `b`, and the share `infinite` is infinite."""

    def ascending(length: int) -> Tensor:
        x = torch.randint(key_range, (length,)) / key_range - 0.5
        return torch.where(torch.rand(length) < infinite, (x + 1e-9) * torch.inf, x).sort().values

    return {
        "a": ascending(m),
        "b": ascending(n) + shift,
        "merged": torch.empty(m + n),
        "source": torch.empty(m + n, dtype=torch.int32),
    }


def reference(a: Tensor, b: Tensor) -> dict[str, Tensor]:
    merged, source = torch.cat([a, b]).sort(stable=True)
    return {"merged": merged, "source": source}
