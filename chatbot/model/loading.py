"""From a checkpoint to the fastest network that the device can run."""

from pathlib import Path

import torch

from chatbot.model.checkpoint import Checkpoint
from chatbot.model.device import memory_advice
from chatbot.model.fast.graphs import StaticNetwork
from chatbot.model.fast.linear import LINEARS, choose_precision
from chatbot.model.fast.llama import LlamaNetwork, is_plain_llama
from chatbot.model.network import Network, Weights
from chatbot.model.prompts import Ids, Prompter
from chatbot.model.stock import StockNetwork
from chatbot.scores import VIEWS

# Model-written turns, (history, fact, reply), from which int8 takes the range of each channel.
SAMPLE = (
    (
        ["we finally repainted the hallway, took us three weekends"],
        "The Golden Gate Bridge, opened in 1937, is painted in International Orange.",
        "Three weekends is real dedication! Did you know the Golden Gate Bridge has its own shade? "
        "It's called International Orange.",
    ),
    (
        ["Oh, I like owls. They can't move their eyes, so they turn their heads.", "Why is that?"],
        "Many owls have one ear set higher than the other, which helps them locate prey by sound.",
        "I'm not sure, but their ears are odd too. One often sits higher, so they can find prey.",
    ),
    (["Thanks, that was fun. I have an exam tomorrow."], None, "Good luck, and get some sleep."),
)


@memory_advice()
@torch.inference_mode()
def load_network(
    checkpoint: Checkpoint, prompter: Prompter, device: torch.device, precision: str = "auto"
) -> tuple[Network, str]:
    """The network, and the precision that it runs in."""
    precision = choose_precision(device, precision)
    weights = Weights.open(checkpoint)
    config = weights.model.config
    if not is_plain_llama(config):
        return StockNetwork(weights, device), "float32"
    network = LlamaNetwork(weights, device, LINEARS[precision], _sample(prompter))
    return StaticNetwork(network) if device.type == "cuda" else network, precision


def load_networks(
    checkpoint: Checkpoint, prompter: Prompter, device: torch.device, precision: str = "auto"
) -> tuple[dict[str, Network], str]:
    """By view. Views that share weights share a network."""
    networks: dict[Path, Network] = {}
    parts = {view: checkpoint.part(view) for view in VIEWS}
    for part in parts.values():
        if part.folder not in networks:
            networks[part.folder], used = load_network(part, prompter, device, precision)
    return {view: networks[part.folder] for view, part in parts.items()}, used


def _sample(prompter: Prompter) -> Ids:
    ids: Ids = ()
    for history, fact, reply in SAMPLE:
        ids += prompter.prompts(history, fact).views["hk"][bool(ids) :] + prompter.reply(reply)
    return ids
