"""Examples as rows of token ids, and the loss on their replies."""

import random
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm

from chatbot.limits import MAX_REPLY_TOKENS
from chatbot.prompts import Prompter
from chatbot.scores import VIEWS
from training.examples import Example

Row = dict[str, list[int]]  # input_ids and labels, as the Trainer names them
IGNORED = -100
VIEW_SHARES = (55, 15, 15, 15)  # hk also samples the candidates, so it gets most


def row(prompter: Prompter, example: Example, view: str) -> Row:
    prompt = prompter.prompts(example.history, example.fact).views[view]
    reply = prompter.reply(example.reply)[:MAX_REPLY_TOKENS]
    return {"input_ids": [*prompt, *reply], "labels": [IGNORED] * len(prompt) + [*reply]}


def training_rows(
    prompter: Prompter, examples: Sequence[Example], epochs: int, seed: int
) -> list[Row]:
    """Each example once an epoch, in a view drawn anew, so one adapter learns all four."""
    draw = random.Random(seed)
    return [
        row(prompter, example, draw.choices(VIEWS, VIEW_SHARES)[0])
        for example in list(examples) * epochs
    ]


def collate(rows: Sequence[Row]) -> dict[str, Tensor]:
    """Padding goes on the right, where no real token of a causal model sees it."""
    return {
        key: pad_sequence([torch.tensor(r[key]) for r in rows], batch_first=True, padding_value=pad)
        for key, pad in (("input_ids", 0), ("labels", IGNORED))
    }


def reply_nll(model: Any, input_ids: Tensor, labels: Tensor) -> Tensor:
    """The negative log-likelihood of each reply token. The output layer runs on those alone."""
    targets = labels[:, 1:]
    scored = targets != IGNORED  # (rows, positions)
    head = getattr(model, "module", model).get_output_embeddings()
    with head.register_forward_pre_hook(lambda _, inputs: inputs[0][scored]):
        logits = model(
            input_ids=input_ids[:, :-1], use_cache=False
        ).logits  # (reply tokens, vocabulary)
    return F.cross_entropy(logits.float(), targets[scored], reduction="none")


@torch.no_grad()
def nll_by_view(
    model: Any, prompter: Prompter, examples: Sequence[Example], views: Sequence[str] = VIEWS
) -> dict[str, float]:
    """Nats per reply token: each view over the examples with a fact, then the no-fact prompt."""
    groups = {view: [row(prompter, e, view) for e in examples if e.fact] for view in views}
    groups["no_fact"] = [row(prompter, e, "hk") for e in examples if not e.fact]
    figures = {}
    for name, rows in groups.items():
        rows.sort(key=lambda r: len(r["input_ids"]))
        losses = []
        for start in tqdm(range(0, len(rows), 8), desc=f"NLL of {name}", leave=False):
            batch = collate(rows[start : start + 8])
            losses.append(reply_nll(model, **{k: v.to(model.device) for k, v in batch.items()}))
        if losses:
            figures[name] = round(torch.cat(losses).mean().item(), 4)
    return figures
