"""What torch makes of a fused expression."""

import math

import torch
from torch.nn import functional

from workbench.ops import operations

AWKWARD = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 1e-6, 25.0, -90.0, math.inf, -math.inf, math.nan]
IN_TORCH = {
    **{
        name: getattr(functional, name, None) or getattr(torch, name, None)
        for name in operations.FUNCTIONS
    },
    **{name: getattr(torch.Tensor, name) for name in ("half", "bfloat16", "float", "double")},
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
}


def eagerly(expression, **inputs):
    return eval(expression, dict(IN_TORCH), inputs)
