import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d


def inputs(height: int, width: int, zeros: float = 0.0) -> dict[str, Tensor]:
    """About the share `zeros` of the pixels are 0, which count towards the mean like any other."""
    image = torch.randn(height, width).masked_fill(torch.rand(height, width) < zeros, 0)
    return {"image": image, "blurred": torch.empty(height, width)}


def reference(image: Tensor) -> dict[str, Tensor]:
    means = avg_pool2d(image[None], 3, stride=1, padding=1, count_include_pad=False)
    return {"blurred": means[0]}
