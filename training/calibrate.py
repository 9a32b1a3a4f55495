"""Setting a checkpoint's thresholds: the quartiles of `pcmi_h` on validation turns."""

import hashlib
import json
import random
from collections.abc import Sequence
from pathlib import Path

from tqdm.auto import tqdm

from chatbot.bot import Chatbot, Request
from chatbot.checkpoint import ADAPTER
from chatbot.record import Thresholds, Turn
from chatbot.selection import quartiles, select
from chatbot.settings import Sampling
from retrieval.errors import UserError
from training.examples import read_split


def calibrate(bot: Chatbot, data: Path, count: int) -> None:
    examples = [example for example in read_split(data, "validation") if example.fact]
    if not examples:
        raise UserError(f"{data} has no validation example with a fact. Give more data.")
    examples = random.Random(0).sample(examples, min(count, len(examples)))
    checkpoint, kept = bot.checkpoint, []
    weights = hashlib.sha256((checkpoint.folder / ADAPTER).read_bytes()).hexdigest()
    requests = [bot.request(e.history, e.fact, seed=seed) for seed, e in enumerate(examples)]
    figures = {}
    for sampling in (Sampling(), Sampling(plain=True)):
        run = hashlib.sha256(repr((weights, sampling, examples)).encode()).hexdigest()[:12]
        kept.append(checkpoint.folder / f"calibration-{run}.jsonl")
        turns = sampled_turns(bot, requests, sampling, kept[-1])
        values = [c.pcmi_h for turn in turns for c in turn.candidates if not c.rejected]
        exact = quartiles(values)
        pair = checkpoint.thresholds[sampling.mode] = Thresholds(
            round(exact.low, 2), round(exact.high, 2)
        )
        choices = [select(turn, thresholds=pair).choices for turn in turns]
        figures[sampling.mode] = {
            "turns": len(turns),
            "candidates": len(values),
            "fused_differs": sum(c["fused-pcmi"] != c["max-pmi"] for c in choices),
        }
    checkpoint.figures["calibration"] = figures
    checkpoint.save()
    for path in kept:
        path.unlink()


def sampled_turns(
    bot: Chatbot, requests: Sequence[Request], sampling: Sampling, path: Path
) -> list[Turn]:
    """A turn for each request, kept in `path` as it comes, so that a killed run goes on."""
    *whole, _ = path.read_bytes().split(b"\n") if path.exists() else [b""]
    turns = [Turn.from_json(json.loads(line)) for line in whole]
    with path.open("ab") as file:
        file.truncate(sum(len(line) + 1 for line in whole))
        for request in tqdm(requests[len(turns) :], desc=f"Sampling ({sampling.mode})"):
            turns += bot.answer([request], sampling=sampling)
            file.write(json.dumps(turns[-1].to_json()).encode() + b"\n")
            file.flush()
    return turns
