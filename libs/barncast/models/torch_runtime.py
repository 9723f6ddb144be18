"""Runs a network with torch."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from barncast.arrays import Floats
from barncast.models.form import Tensors

_WARM_UPS = 3


class EagerNetwork:
    """As it was trained: single precision, one operation at a time."""

    def __init__(self, module: nn.Module, device: str = "cpu") -> None:
        self._module, self._device = module.to(device).eval(), device

    @torch.no_grad()
    def __call__(self, tensors: Tensors) -> Floats:
        return self._module(*(torch.from_numpy(one).to(self._device) for one in tensors)).cpu().numpy()


class GraphedNetwork:
    """In half precision, and on a GPU as one CUDA graph.

    A graph has fixed shapes and addresses. So a batch is copied into buffers of the next power of two, and
    each such size has its own graph.
    """

    def __init__(self, module: nn.Module, device: str) -> None:
        self._module, self._device = module.to(device, torch.float16).eval(), device
        self._by_size: dict[int, tuple[list[Tensor], Callable[[], Tensor]]] = {}

    @torch.no_grad()
    def __call__(self, tensors: Tensors) -> Floats:
        houses = len(tensors[0])
        size = 1 << (houses - 1).bit_length()
        if size not in self._by_size:
            buffers = [torch.zeros(size, *one.shape[1:], device=self._device) for one in tensors]
            self._by_size[size] = buffers, self._captured(buffers)
        buffers, run = self._by_size[size]
        for buffer, one in zip(buffers, tensors, strict=True):
            buffer[:houses].copy_(torch.from_numpy(one))
        return run()[:houses].cpu().numpy()

    def _captured(self, buffers: list[Tensor]) -> Callable[[], Tensor]:
        def run() -> Tensor:
            return self._module(*(buffer.half() for buffer in buffers)).float()

        if self._device == "cpu":
            return run
        # cuDNN and cuBLAS set themselves up at their first calls, which a graph must not record.
        stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UPS):
                run()
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = run()

        def replay() -> Tensor:
            graph.replay()
            return output

        return replay
