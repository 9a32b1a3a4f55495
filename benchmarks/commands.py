"""Each command from start to exit, on small and large input: `python -m benchmarks.commands`."""

import json
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.inputs import numbered_facts, rows
from benchmarks.measuring import show, timed
from chatbot.storage.saved import GALLERY, load_chat
from chatbot.storage.spreadsheet import csv_text
from training.data.examples import written_examples


def lines(records):
    return lambda count: "\n".join(map(json.dumps, islice(cycle(records), count)))


def facts(count):
    return csv_text([("fact", "source"), *((text, "A book") for text in numbered_facts(count))])


def ratings(count):
    votes = ((1, n // 3, n % 3, ("treatment", "control")[n % 7 < 3]) for n in range(count))
    return csv_text([("experiment", "pair", "rater", "choice"), *votes])


def commands():
    """Each with what makes its input, and the two sizes."""
    examples = [vars(example) for example in written_examples() if example.fact]
    scored = [example | {"replies": [example["reply"]]} for example in examples]
    turns = [turn.to_json() for turn in load_chat(GALLERY)]
    return {
        "pcmi-chat facts": (facts, 10, 100_000),
        "pcmi-chat search": (lines(rows("turns")), 1, 200),
        "pcmi-chat score": (lines(scored), 1, 20),
        "pcmi-chat reply": (lines(examples), 1, 8),
        "pcmi-chat study pairs --experiment 1": (lines(turns), 10, 1_000),
        "pcmi-chat study report": (ratings, 30, 100_000),
        "pcmi-train data --out data --overwrite --examples": (lines(examples), 10, 100_000),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        for command, (make, *sizes) in commands().items():
            program, *arguments = command.split()
            call = [Path(sys.executable).with_name(program), *arguments, "input.csv"]
            times = []
            for size in sizes:
                Path(folder, "input.csv").write_text(make(size), encoding="utf-8")
                seconds, _ = timed(
                    subprocess.run, call, cwd=folder, check=True, capture_output=True
                )
                times.append(f"{size:,}: {seconds:.1f} s")
            show(f"`{command.partition(' --')[0]}`", " | ".join(times))


if __name__ == "__main__":
    main()
