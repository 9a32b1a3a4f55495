"""Training a checkpoint's plausibility heads on real replies and their damaged twins."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import save
from tqdm.auto import tqdm

from chatbot.judging.plausibility import Head, Heads, Reading
from chatbot.model.checkpoint import HEADS, Checkpoint
from chatbot.model.engine import Draft
from chatbot.pool import PoolMaker
from chatbot.record import DAMAGES
from chatbot.specificity.levels import group_of
from retrieval.base.errors import UserError
from retrieval.base.files import write_whole
from retrieval.base.tables import read_table
from training.data.examples import Example
from training.heads.damage import Damager

EPOCHS, BATCH, LEARNING_RATE, DECAY = 6, 16, 3e-3, 2.0
READ_TOGETHER = 4  # replies, each with its twins


@dataclass(frozen=True)
class Twins:
    """A real reply and its damaged twins. A sentence of CoLA is one or the other."""

    group: str  # which of the none view's two prompts it was read under
    real: Reading | None
    damaged: dict[str, tuple[Reading, int | None]]  # by kind, with the first token that differs


def fit_heads(
    maker: PoolMaker,
    checkpoint: Checkpoint,
    train: Sequence[Example],
    test: Sequence[Example],
    cola: Sequence[tuple[str, bool]] = (),
) -> dict[str, Any]:
    damager = Damager([example.reply for example in train], seed=0)
    learn, held_out = (_twins(maker, examples, damager) for examples in (train, test))
    heads = Heads({"kinds": _trained(learn, DAMAGES), "single": _trained(learn)})
    if cola:
        heads["cola"] = _trained(_acceptability(maker, cola))
    figures = {
        group: _measured(heads, [twins for twins in held_out if twins.group == group])
        for group in sorted({twins.group for twins in held_out})
    }
    write_whole(checkpoint.folder / HEADS, save(heads.state_dict()))
    checkpoint.figures["plausibility"] = {"replies": len(train), "test": figures}
    checkpoint.save()
    return figures


def read_cola(path: Path) -> list[tuple[str, bool]]:
    """Each sentence, and whether it is acceptable."""

    def parse(row: list[str]) -> tuple[str, bool]:
        if len(row) != 4 or row[1] not in ("0", "1"):
            raise UserError(
                "not source, 0 or 1, mark and sentence. Give CoLA's in_domain_train.tsv."
            )
        return row[3], row[1] == "1"

    return read_table(path, parse, header=False, quoted=False)


def _twins(maker: PoolMaker, examples: Sequence[Example], damager: Damager) -> list[Twins]:
    found = []
    examples = sorted(examples, key=lambda example: example.fact is None)
    for start in tqdm(range(0, len(examples), READ_TOGETHER), desc="Reading replies"):
        families = []
        for example in examples[start : start + READ_TOGETHER]:
            texts = {kind: damager.damage(example.reply, kind) for kind in DAMAGES}
            texts["real"] = example.reply
            drafts = {k: _draft(maker, t, example.fact) for k, t in texts.items() if t}
            families.append((group_of(example.fact), drafts))
        maker.engine.score([draft for _, drafts in families for draft in drafts.values()])
        for group, drafts in families:
            real = drafts.pop("real")
            damaged = {k: (Reading.of(d), _first_change(real, d)) for k, d in drafts.items()}
            found.append(Twins(group, Reading.of(real), damaged))
    return found


def _acceptability(maker: PoolMaker, cola: Sequence[tuple[str, bool]]) -> list[Twins]:
    """Half of the sentences are read under each prompt."""
    facts = [None if 2 * i < len(cola) else "hidden" for i in range(len(cola))]
    drafts = [_draft(maker, text, fact) for (text, _), fact in zip(cola, facts, strict=True)]
    maker.engine.score(drafts)
    return [
        Twins("", reading, {}) if good else Twins("", None, {"cola": (reading, None)})
        for reading, (_, good) in zip(map(Reading.of, drafts), cola, strict=True)
    ]


def _draft(maker: PoolMaker, reply: str, fact: str | None) -> Draft:
    prompt = maker.prompter.prompts([], fact).views["none"]
    return Draft({"none": prompt}, maker.prompter.cut_reply(reply))


def _first_change(real: Draft, damaged: Draft) -> int | None:
    pairs = enumerate(zip(real.ids, damaged.ids, strict=False))
    return next((place for place, (one, other) in pairs if one != other), None)


def _trained(data: Sequence[Twins], kinds: Sequence[str] = ()) -> Head:
    """One classifier for each of `kinds`, or with none, one for all damage alike."""
    torch.manual_seed(0)
    width = next(twins.real for twins in data if twins.real).hidden.shape[1]
    head, draw, batches = Head(width, len(kinds) or 1), random.Random(0), []
    for _ in range(EPOCHS):
        order = draw.sample(list(data), len(data))
        batches += [order[start : start + BATCH] for start in range(0, len(order), BATCH)]
    optimiser = torch.optim.AdamW(head.parameters(), LEARNING_RATE, weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, len(batches))
    for batch in tqdm(batches, desc="Training a head", leave=False):
        optimiser.zero_grad()
        _loss(head, batch, kinds).backward()
        optimiser.step()
        schedule.step()
    return head.eval()


def _loss(head: Head, batch: Sequence[Twins], kinds: Sequence[str]) -> torch.Tensor:
    """A real reply counts once for each twin. Where the damage starts is taught as well."""
    readings: list[Reading] = []
    cases = []  # the reading, the classifier, whether it is damaged, and where
    for twins in batch:
        real = len(readings)
        readings += [twins.real] if twins.real else []
        cases += [] if twins.damaged else [(real, 0, 0, -1)]
        for kind, (reading, place) in twins.damaged.items():
            output = kinds.index(kind) if kinds else 0
            cases += [(real, output, 0, -1)] if twins.real else []
            cases.append((len(readings), output, 1, -1 if place is None else place))
            readings.append(reading)
    rows, outputs, damaged, places = torch.tensor(cases).T
    odds = head(readings)[rows, outputs]
    whether = F.binary_cross_entropy_with_logits(odds.logsumexp(-1), damaged.float())
    return whether + F.cross_entropy(odds, places, ignore_index=-1, reduction="sum") / len(cases)


def _measured(heads: Heads, data: Sequence[Twins]) -> dict[str, Any]:
    """The share of real replies in the top half, and of those that rank above their twin."""
    figures: dict[str, Any] = {}
    for kind in DAMAGES:
        pairs = [
            heads.judge([twins.real, twins.damaged[kind][0]])
            for twins in data
            if twins.real and kind in twins.damaged
        ]
        if not pairs:
            continue
        figures[kind] = {"pairs": len(pairs)}
        for name in (name for name in pairs[0][0] if name == kind or name not in DAMAGES):
            chances = np.array([[real[name], twin[name]] for real, twin in pairs])
            real_on_top = (chances[:, 0] > np.median(chances)).mean()
            figures[kind][f"top_half_{name}".removesuffix(f"_{kind}")] = round(real_on_top, 3)
            if name == kind:
                figures[kind]["above_twin"] = round((chances[:, 0] > chances[:, 1]).mean(), 3)
    return figures
