"""What the engine needs from a language model, and the loading of its weights."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoModelForCausalLM

from chatbot.checkpoint import ADAPTER, ADAPTER_CONFIG, Checkpoint
from retrieval.errors import UserError, first_line
from retrieval.files import read_object
from retrieval.hub import model_folder


class Step(NamedTuple):
    """The tokens of one forward pass. They may belong to any number of sequences."""

    tokens: Tensor  # (rows,)
    positions: Tensor  # (rows,)
    slots: Tensor  # (rows,) where in the cache each row's key and value go
    visible: Tensor  # (rows, slots) whom each row attends to


class Network(Protocol):
    device: torch.device
    config: Any

    def forward(self, step: Step, cache: Tensor) -> Tensor:
        """The last hidden states, (rows, width). The cache is as `new_cache` makes it."""

    def logits(self, hidden: Tensor) -> Tensor: ...


def new_cache(config: Any, slots: int, device: torch.device) -> Tensor:
    """(layers, slots, key or value, key heads, head size)"""
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    size = getattr(config, "head_dim", config.hidden_size // config.num_attention_heads)
    return torch.zeros(config.num_hidden_layers, slots, 2, heads, size, device=device)


@dataclass
class Weights:
    """A base model and its adapter, merged a matrix at a time so that memory stays low."""

    model: Any
    adapter: dict[str, Tensor]
    scale: float
    transposed: bool

    @classmethod
    def open(cls, checkpoint: Checkpoint) -> "Weights":
        config = read_object(checkpoint.folder / ADAPTER_CONFIG)
        try:
            adapter = load_file(checkpoint.folder / ADAPTER)
            scale, transposed = config["lora_alpha"] / config["r"], config["fan_in_fan_out"]
        except (SafetensorError, KeyError) as error:
            raise UserError(
                f"the adapter in {checkpoint.folder} is damaged ({first_line(error)}). "
                "Restore it, or fit again."
            ) from error
        folder = model_folder(checkpoint.model)
        model = AutoModelForCausalLM.from_pretrained(folder, use_safetensors=True)
        return cls(model.requires_grad_(False), adapter, scale, transposed)

    def merged(self, name: str) -> Tensor:
        """The named parameter in float32, with the adapter's change to it."""
        weight: Tensor = self.model.get_parameter(name).to(torch.float32, copy=True)
        stem = f"base_model.model.{name.removesuffix('.weight')}"
        if f"{stem}.lora_A.weight" in self.adapter:
            a, b = (self.adapter[f"{stem}.lora_{part}.weight"].float() for part in "AB")
            weight.addmm_(*((a.T, b.T) if self.transposed else (b, a)), alpha=self.scale)
        return weight
