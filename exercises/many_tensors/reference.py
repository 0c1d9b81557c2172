import torch
from torch import Tensor


def inputs(
    lengths: str, chunk_size: int, blocks: int, layers: int = 1, scale: float = 1.0
) -> dict[str, Tensor | list[Tensor]]:
    """`lengths` are those of one layer's tensors."""
    sizes = [int(length) for length in lengths.split()] * layers
    chunks = [(t, chunk) for t, size in enumerate(sizes) for chunk in range(-(-size // chunk_size))]
    if len(chunks) != blocks:
        raise ValueError(f"these lengths need blocks = {len(chunks)}")
    table = torch.tensor(chunks, dtype=torch.int32)[torch.randperm(blocks)]
    grads = [scale * torch.randn(size) for size in sizes]
    for grad in grads:
        grad[3::7] = 0  # A gradient of zero does not excuse an element from the step.
    return {
        "params": [scale * torch.randn(size) for size in sizes],
        "grads": grads,
        "momentum_buffers": [scale * torch.randn(size) for size in sizes],
        "sizes": torch.tensor(sizes, dtype=torch.int32),
        "block_tensor": table[:, 0].clone(),
        "block_chunk": table[:, 1].clone(),
    }


def reference(
    params: list[Tensor],
    grads: list[Tensor],
    momentum_buffers: list[Tensor],
    lr: float,
    momentum: float,
) -> dict[str, list[Tensor]]:
    buffers = list(torch._foreach_add(grads, momentum_buffers, alpha=momentum))
    stepped = list(torch._foreach_add(params, buffers, alpha=-lr))
    return {"params": stepped, "momentum_buffers": buffers}
