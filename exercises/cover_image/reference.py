import torch
from torch import Tensor


def inputs(height: int, width: int) -> dict[str, Tensor]:
    return {"image": torch.randn(height, width), "mirrored": torch.empty(height, width)}


def reference(image: Tensor) -> dict[str, Tensor]:
    return {"mirrored": torch.fliplr(image)}
