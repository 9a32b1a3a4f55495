"""Static shapes and CUDA graphs: on a GPU, a small model's time goes into launching kernels."""

from collections.abc import Callable

import torch
from torch import Tensor

from chatbot.model.network import Network, Step

Replay = Callable[[], Tensor]


class StaticNetwork:
    """Pads each step to one of a few shapes, and replays a recording of that shape's pass."""

    def __init__(self, network: Network) -> None:
        self._network, self.device, self.config = network, network.device, network.config
        self.logits = network.logits
        self._cache: Tensor | None = None
        self._recordings: dict[tuple[int, int], tuple[Step, Replay]] = {}

    def forward(self, step: Step, cache: Tensor) -> Tensor:
        if cache is not self._cache:  # a recording holds the addresses of its cache
            self._cache, self._recordings = cache, {}
        rows, slots = step.visible.shape
        capacity = cache.shape[1]
        shape = (_bucket(rows, 32), min(_bucket(slots, 512), capacity))
        if shape not in self._recordings:
            tokens, positions, places = torch.zeros(
                3, shape[0], dtype=torch.long, device=self.device
            )
            blank = Step(
                tokens, positions, places, torch.zeros(shape, dtype=torch.bool, device=self.device)
            )
            _blank(blank, capacity)
            replay = _record(lambda: self._network.forward(blank, cache), self.device)
            self._recordings[shape] = blank, replay
        padded, replay = self._recordings[shape]
        _blank(padded, capacity)
        for target, column in zip(padded[:3], step[:3], strict=True):
            target[:rows] = column
        padded.visible[:rows, :slots] = step.visible
        return replay()[:rows]


def _bucket(size: int, least: int) -> int:
    return max(least, 1 << (size - 1).bit_length())


def _blank(step: Step, capacity: int) -> None:
    """A padding row looks at the start token, and writes to the slot that the tree keeps free."""
    step.slots.fill_(capacity - 1)
    step.visible.zero_()[:, 0] = True


def _record(run: Replay, device: torch.device) -> Replay:
    if device.type != "cuda":
        return run
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        run()  # libraries set themselves up on first use, which a capture forbids
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        output = run()

    def replay() -> Tensor:
        graph.replay()
        return output

    return replay
