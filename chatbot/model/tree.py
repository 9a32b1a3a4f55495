"""Every sequence of a turn as one tree of tokens over one flat cache.

A node is a token and its cache slot, and attends to its ancestors. Whatever two sequences share
at their start (a prompt, the history, an opening phrase) is therefore computed once.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from chatbot.model.network import Network, Step, new_cache
from chatbot.model.prompts import Ids

ROOT = -1
ROWS = 256  # in one forward pass; more would push the activations out of the processor's cache
GROWTH = 512  # slots
PROBED = 4  # layers, from one whose values are read to the next


class Tree:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._nodes: dict[tuple[int, int], int] = {}  # (parent, token): node, in order of arrival
        self._pending: list[tuple[int, int, int]] = []  # parent, token, position: not yet run
        self._prompts: Sequence[Ids] = ()
        self._prompt_nodes = 0
        self._cache = new_cache(network.config, 0, network.device)
        self._hidden = torch.zeros(0, network.config.hidden_size, device=network.device)
        self._visible = np.zeros((0, 0), dtype=bool)

    def restart(self, prompts: Sequence[Ids]) -> None:
        """Leaves these prompts in the tree and nothing else. The same ones are not run again."""
        if prompts != self._prompts:
            self._prompts, self._prompt_nodes = (), 0
        self._pending.clear()
        while len(self._nodes) > self._prompt_nodes:
            self._nodes.popitem()
        for prompt in prompts:
            self.add(prompt)
        self._run()
        self._prompts, self._prompt_nodes = prompts, len(self._nodes)

    def add(self, ids: Ids) -> list[int]:
        """The node of each token of a sequence."""
        path, parent = [], ROOT
        for position, token in enumerate(ids):
            node = self._nodes.get((parent, token))
            if node is None:
                node = self._nodes[parent, token] = len(self._nodes)
                self._pending.append((parent, token, position))
            path.append(node)
            parent = node
        return path

    def logp(self, nodes: Sequence[int]) -> Tensor:
        """The model's own distribution over the token after each node: (nodes, vocabulary)."""
        logits = self._network.logits(self.hidden(nodes))
        return torch.log_softmax(logits, -1, out=logits)

    def hidden(self, nodes: Sequence[int]) -> Tensor:
        """The last layer's state at each node: (nodes, width)."""
        self._run()
        return self._hidden[list(nodes)]

    def values(self, nodes: Sequence[int]) -> Tensor:
        """What some layers offer to attention at each node, on the CPU: (nodes, features)."""
        self._run()
        layers = self._cache[(len(self._cache) - 1) % PROBED :: PROBED, list(nodes), 1]
        return layers.transpose(0, 1).flatten(1).half().cpu()

    def _run(self) -> None:
        if not self._pending:
            return
        self._reserve(len(self._nodes) + 1)  # the last slot is kept free, for padding rows
        first = len(self._nodes) - len(self._pending)
        for node, (parent, _, _) in enumerate(self._pending, start=first):
            self._visible[node] = False if parent == ROOT else self._visible[parent]
            self._visible[node, node] = True
        rows = np.column_stack([self._pending, np.arange(first, len(self._nodes))])
        for part in np.array_split(rows, -(-len(rows) // ROWS)):
            start, stop = part[0, -1], part[-1, -1] + 1
            arrays = (*part.T[1:], self._visible[start:stop, :stop])
            step = Step(*(torch.tensor(array, device=self._network.device) for array in arrays))
            self._hidden[start:stop] = self._network.forward(step, self._cache)
        self._pending.clear()

    def _reserve(self, slots: int) -> None:
        held = len(self._hidden)
        if slots > held:
            slots = -(-slots // GROWTH) * GROWTH
            cache = new_cache(self._network.config, slots, self._network.device)
            cache[:, :held] = self._cache
            hidden = torch.nn.functional.pad(self._hidden, (0, 0, 0, slots - held))
            visible = np.pad(self._visible, (0, slots - held))
            self._cache, self._hidden, self._visible = cache, hidden, visible
