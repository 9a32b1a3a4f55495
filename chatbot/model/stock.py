"""A network that runs through transformers' own forward pass."""

from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from chatbot.model.network import Step, Weights


class StockNetwork:
    def __init__(self, weights: Weights, device: torch.device) -> None:
        merged = {name: weights.merged(name) for name, _ in weights.model.named_parameters()}
        self._model = weights.model.float()
        self._model.load_state_dict(merged, strict=False)  # tied weights are named once
        self._model.to(device)
        self._levels = weights.levels.to(device)
        self.device, self.config = device, self._model.config

    def forward(self, step: Step, cache: Tensor) -> Tensor:
        mask = torch.where(step.visible, 0.0, -torch.inf)
        hidden: Tensor = self._model.base_model(
            inputs_embeds=self._levels(
                step.tokens[None], self._model.get_input_embeddings().weight
            ),
            position_ids=step.positions[None],
            attention_mask=mask[None, None],
            cache=_FlatCache(step, cache),
        ).last_hidden_state
        return hidden[0]

    def logits(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self._model.get_output_embeddings()(hidden)
        return logits


class _FlatCache(DynamicCache):
    def __init__(self, step: Step, cache: Tensor) -> None:
        super().__init__()
        self._step, self._cache = step, cache

    def update(self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any) -> Any:
        self._cache[layer, self._step.slots] = torch.cat([keys, values]).permute(2, 0, 1, 3)
        seen = self._cache[layer, : self._step.visible.shape[1]].permute(1, 2, 0, 3)
        return seen[:1], seen[1:]
