"""Examples as rows of token ids."""

import random
from collections.abc import Sequence
from dataclasses import astuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from chatbot.model.prompts import Prompter
from chatbot.specificity.levels import UNSET, Levels
from training.data.examples import Example

Row = dict[str, list[int]]  # input_ids and labels, as the Trainer names them
IGNORED = -100
BLANK: Row = {"input_ids": [0, 0], "labels": [IGNORED, IGNORED]}
VIEW_SHARES = {"hk": 61, "h": 13, "k": 13, "none": 13}  # hk also samples, so it gets most
ALL_UNSET, EACH_UNSET = 0.35, 0.35  # of the hk rows; the other views never have levels


def row(prompter: Prompter, example: Example, view: str, levels: Levels = UNSET) -> Row:
    prompt = prompter.prompts(example.history, example.fact).views[view]
    reply = prompter.cut_reply(example.reply)
    ids = levels.mark(prompt + reply, len(prompt))
    return {"input_ids": [*ids], "labels": [IGNORED] * len(prompt) + [*reply]}


def training_rows(
    prompter: Prompter,
    examples: Sequence[tuple[Example, Levels]],
    views: Sequence[str],
    epochs: int,
    seed: int,
) -> list[Row]:
    """Each example once an epoch, in one of the views drawn anew, so one model learns them all."""
    draw, rows = random.Random(seed), []
    for example, levels in list(examples) * epochs:
        [view] = draw.choices(views, [VIEW_SHARES[view] for view in views])
        kept = Levels(*(None if draw.random() < EACH_UNSET else n for n in astuple(levels)))
        unset = view != "hk" or draw.random() < ALL_UNSET
        rows.append(row(prompter, example, view, UNSET if unset else kept))
    return rows


def collate(rows: Sequence[Row]) -> dict[str, Tensor]:
    """Padding goes on the right, where no real token of a causal model sees it."""
    return {
        key: pad_sequence([torch.tensor(r[key]) for r in rows], batch_first=True, padding_value=pad)
        for key, pad in (("input_ids", 0), ("labels", IGNORED))
    }
