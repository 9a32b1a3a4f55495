"""Whether one shared adapter scores as four separate ones do, on the same candidates.

`python -m benchmarks.sharing DATA SHARED SEPARATE`, with two checkpoints fitted on DATA.
"""

import argparse
from pathlib import Path
from statistics import fmean

from scipy.stats import pearsonr, spearmanr

from benchmarks.measuring import show
from chatbot import Chatbot, Sampling, select
from chatbot.selection import pool_of, quartiles
from training.data.examples import read_turns_with_facts

STRATEGIES = ("max-pmi", "fused-pcmi", "max-pcmi-h")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "shared", "separate"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--turns", type=int, default=30)
    options = parser.parse_args()
    bots = Chatbot(options.shared), Chatbot(options.separate)
    runs = [], []
    for seed, e in enumerate(read_turns_with_facts(options.data, "test")[: options.turns]):
        sampled = bots[0].reply(e.history, e.fact, sampling=Sampling(plain=True), seed=seed)
        replies = [c.text for c in pool_of(sampled)]
        for bot, turns in zip(bots, runs, strict=True) if len(replies) > 2 else ():
            turns.append(bot.score(e.history, replies, e.fact, plain=True))

    by_turn = [[[c.pcmi_h for c in turn.candidates] for turn in turns] for turns in runs]
    pooled = [sum(values, []) for values in by_turn]
    show(f"`pcmi_h` of {len(pooled[0])} candidates: Pearson", f"{pearsonr(*pooled)[0]:.2f}")
    inside = fmean(spearmanr(*pair)[0] for pair in zip(*by_turn, strict=True))
    show("inside a turn: mean Spearman", f"{inside:.2f}")
    show("its mean: shared, separate", f"{fmean(pooled[0]):.1f}, {fmean(pooled[1]):.1f}")
    choices = [
        [select(turn, thresholds=quartiles(values)).choices for turn in turns]
        for turns, values in zip(runs, pooled, strict=True)
    ]
    for name in STRATEGIES:
        same = sum(one[name] == other[name] for one, other in zip(*choices, strict=True))
        show(f"the same pick by `{name}`", f"{same} of {len(runs[0])} turns")


if __name__ == "__main__":
    main()
