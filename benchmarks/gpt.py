"""A small GPT, trained either by torch alone or with the kernels of gpt.cu."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

import workbench as wb
from benchmarks.common import FOLDER

VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS, BATCH = 80, 32, 64, 4, 2, 16
TILE = (16, 16)

Matmul = Callable[[Tensor, Tensor], Tensor]


@cache
def kernels() -> wb.Module:
    return wb.compile(FOLDER / "gpt.cu")


def product(a: Tensor, b: Tensor) -> Tensor:
    (*batch, m, k), n = a.shape, b.shape[-1]
    c = a.new_empty(*batch, m, n)
    grid = (*wb.blocks((n, m), TILE), a.shape[:-2].numel())
    kernels().matmul[grid, TILE](a.detach().contiguous(), b.detach().contiguous(), c, m, k, n)
    return c


class KernelMatmul(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, a: Tensor, b: Tensor) -> Tensor:
        context.save_for_backward(a, b)
        return product(a, b)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        a, b = context.saved_tensors
        return product(gradient, b.mT), product(a.mT, gradient)


class KernelAdamW:
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._state = [(p, torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]
        self._steps = 0

    def step(self) -> None:
        self._steps += 1
        for p, m, v in self._state:
            assert p.grad is not None
            n, gradient = p.numel(), p.grad.contiguous()
            kernels().adamw[wb.blocks(n, 256), 256](p.detach(), gradient, m, v, n, self._steps)


class Linear(nn.Module):
    def __init__(self, matmul: Matmul, inputs: int, outputs: int) -> None:
        super().__init__()
        self.matmul = matmul
        self.weight = nn.Parameter(0.02 * torch.randn(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.matmul(x, self.weight) + self.bias


class Layer(nn.Module):
    def __init__(self, matmul: Matmul) -> None:
        super().__init__()
        self.matmul = matmul
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), Linear(matmul, WIDTH, 3 * WIDTH))
        self.mix = Linear(matmul, WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH),
            Linear(matmul, WIDTH, 4 * WIDTH),
            nn.GELU(),
            Linear(matmul, 4 * WIDTH, WIDTH),
        )
        self.mask = torch.full((CONTEXT, CONTEXT), -torch.inf).triu(1)

    def forward(self, x: Tensor) -> Tensor:
        """`x` has a row for each token of the batch."""
        q, k, v = self.qkv(x).view(BATCH, CONTEXT, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        weights = (self.matmul(q, k.mT) / q.shape[-1] ** 0.5 + self.mask).softmax(-1)
        x = x + self.mix(self.matmul(weights, v).transpose(1, 2).reshape(x.shape))
        return x + self.mlp(x)


class GPT(nn.Module):
    def __init__(self, matmul: Matmul) -> None:
        super().__init__()
        self.matmul = matmul
        self.tokens = nn.Parameter(0.02 * torch.randn(VOCABULARY, WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(CONTEXT, WIDTH))
        self.layers = nn.Sequential(*(Layer(matmul) for _ in range(LAYERS)), nn.LayerNorm(WIDTH))

    def forward(self, text: Tensor) -> Tensor:
        x = self.layers((self.tokens[text] + self.positions).flatten(0, 1))
        return self.matmul(x, self.tokens.T)


class Training:
    """Both kinds start from the same weights, and learn the same batch."""

    def __init__(self, uses_kernels: bool) -> None:
        torch.manual_seed(0)
        self.model = GPT(KernelMatmul.apply if uses_kernels else torch.matmul)
        self._text = torch.randint(VOCABULARY, (BATCH, CONTEXT + 1))
        parameters = list(self.model.parameters())
        self._optimizer = KernelAdamW(parameters) if uses_kernels else torch.optim.AdamW(parameters)
        self.losses: list[float] = []

    def step(self) -> None:
        self.model.zero_grad()
        logits = self.model(self._text[:, :-1])
        loss = nn.functional.cross_entropy(logits, self._text[:, 1:].flatten())
        loss.backward()
        self._optimizer.step()
        self.losses.append(loss.item())
