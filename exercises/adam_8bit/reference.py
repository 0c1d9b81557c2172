import torch
from torch import Tensor
from torch.nn.functional import pad

BLOCK = 256
# Rounding may decide which code is nearest, so one that is a little over half away is right too.
MOST_DISTANCE = 0.501


def for_elements(scales: Tensor, n: int) -> Tensor:
    return scales.repeat_interleave(BLOCK)[:n]


def in_steps(values: Tensor, largest_code: int) -> tuple[Tensor, Tensor]:
    """The codes before they are rounded, and the blocks' scales."""
    n = len(values)
    scales = pad(values.abs(), (0, -n % BLOCK)).view(-1, BLOCK).amax(dim=1) / largest_code
    return values / for_elements(scales.masked_fill(scales == 0, 1), n), scales


def new_average(grad: Tensor, codes: Tensor, scales: Tensor, beta1: float) -> Tensor:
    return (codes * for_elements(scales, len(grad))).lerp(grad, 1 - beta1)


def new_root(grad: Tensor, codes: Tensor, scales: Tensor, beta2: float) -> Tensor:
    return (codes * for_elements(scales, len(grad))).square().lerp(grad.square(), 1 - beta2).sqrt()


def inputs(n: int, scale: float = 1.0, old_averages: float = 1.0) -> dict[str, Tensor]:
    blocks = -(-n // BLOCK)
    size = scale * 4 ** torch.empty(blocks).uniform_(-1, 1)
    grad = for_elements(size, n) * torch.randn(n)
    grad[3::7] = 0  # A gradient of zero does not excuse an element from the step.
    grad[BLOCK : 2 * BLOCK] *= old_averages  # In a first step, a whole block stays at zero.
    return {
        "param": torch.randn(n),
        "grad": grad,
        "avg_codes": torch.randint(-127, 128, (n,), dtype=torch.int8),
        "root_codes": torch.randint(1, 256, (n,), dtype=torch.uint8),
        "avg_scales": old_averages * size / 127,
        "root_scales": old_averages * size * (1 + torch.rand(blocks)) / 255,
    }


def reference(
    param: Tensor,
    grad: Tensor,
    avg_codes: Tensor,
    root_codes: Tensor,
    avg_scales: Tensor,
    root_scales: Tensor,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    step: int,
) -> dict[str, Tensor]:
    m = new_average(grad, avg_codes, avg_scales, beta1)
    root = new_root(grad, root_codes, root_scales, beta2)
    denominator = root / (1 - beta2**step) ** 0.5 + eps
    avg_steps, avg_scales = in_steps(m, 127)
    root_steps, root_scales = in_steps(root, 255)
    return {
        "param": param.addcdiv(m, denominator, value=-lr / (1 - beta1**step)),
        "avg_codes": avg_steps.round().to(torch.int8),
        "root_codes": root_steps.round().clamp(min=1).to(torch.uint8),
        "avg_scales": avg_scales,
        "root_scales": root_scales,
    }


def compare(
    got: dict[str, Tensor],
    grad: Tensor,
    avg_codes: Tensor,
    root_codes: Tensor,
    avg_scales: Tensor,
    root_scales: Tensor,
    beta1: float,
    beta2: float,
) -> bool | str:
    for name, values, lowest, largest in (
        ("avg_codes", new_average(grad, avg_codes, avg_scales, beta1), -127, 127),
        ("root_codes", new_root(grad, root_codes, root_scales, beta2), 1, 255),
    ):
        steps, scales = in_steps(values, largest)
        is_far = (got[name] - steps.clamp(min=lowest)).abs() > MOST_DISTANCE
        wrong = (is_far & for_elements(scales > 0, len(grad))).nonzero()
        if len(wrong):
            i = int(wrong[0])
            return (
                f"{name}[{i}] is {int(got[name][i])}, but the new value divided by the new scale "
                f"is {float(steps[i]):.3f}. The code is the nearest whole number from {lowest} "
                f"to {largest}."
            )
    return True
