"""The figures of docs/quality.md. The checks here share no code with the guards that they test."""

import argparse
import re
from collections import Counter
from pathlib import Path
from statistics import median

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.inputs import requests_with_facts, rows
from chatbot import Chatbot, Sampling
from chatbot.device import fast_dtype
from retrieval.hub import model_folder
from training.calibrate import sampled_turns

JUDGE = "facebook/bart-large-mnli"
WANTS_A_FACT = ("any-fact", "topic", "follow-up", "change", "hard-topic")


def words(text):
    return re.findall(r"[^\W_]+", text.lower())


def content(text):
    return {word[:5] for word in words(text) if word not in ENGLISH_STOP_WORDS and len(word) > 2}


def invented(turn):
    known = " ".join([*turn.history, turn.fact.text]).lower().replace(",", "")
    marked = re.findall(r"\d[\d.]*\d|\d|(?<=[a-z;:] )[A-Z][a-z]+", turn.reply.replace(",", ""))
    return any(word.lower()[:5] not in known for word in marked)


CHECKS = {
    "a number or name invented": invented,
    "the fact left out": lambda t: (
        len(content(t.fact.text) & content(t.reply)) < len(content(t.fact.text)) / 3
    ),
    "the fallback": lambda t: t.candidates[t.chosen].origin == "fallback",
    "something of its own (three content words)": lambda t: (
        len(content(t.reply) - content(t.fact.text)) >= 3
    ),
    "the whole fact word for word": lambda t: (
        " ".join(words(t.fact.text)) in " ".join(words(t.reply))
    ),
    "Fused-PCMI differs from Max-PMI": lambda t: t.choices["fused-pcmi"] != t.choices["max-pmi"],
    "Fused by ranks differs": lambda t: t.choices["fused-pcmi-ranks"] != t.choices["max-pmi"],
}


@torch.inference_mode()
def contradicted(turns):
    folder = model_folder(JUDGE)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    judge = AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=fast_dtype(torch.device("cpu"))
    )
    verdicts = (
        judge(**tokenizer(t.fact.text, t.reply, return_tensors="pt")).logits.argmax() for t in turns
    )
    return sum(judge.config.id2label[int(verdict)] == "contradiction" for verdict in verdicts)


def kinds(bot):
    """Whether a fact is told where one is wanted, and only there."""
    right = Counter()
    for row in rows("kinds"):
        fact = bot.retriever.choose(row["history"]).fact
        right[row["kind"]] += (fact is not None) == (row["kind"] in WANTS_A_FACT)
    total = Counter(row["kind"] for row in rows("kinds"))
    return ", ".join(f"{kind} {right[kind]}/{count}" for kind, count in total.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out", type=Path, required=True, help="keeps the turns; a rerun goes on from them"
    )
    parser.add_argument("--turns", type=int, default=120)
    parser.add_argument("--checkpoint")
    parser.add_argument("--plain", action="store_true")
    options = parser.parse_args()
    bot = Chatbot(options.checkpoint)
    print(f"| a fact or none, as wanted | {kinds(bot)} |", flush=True)
    requests = requests_with_facts(bot, options.turns)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    turns = sampled_turns(bot, requests, Sampling(plain=options.plain), options.out)
    counts = {name: sum(map(check, turns)) for name, check in CHECKS.items()}
    for name, count in (counts | {"the fact contradicted": contradicted(turns)}).items():
        print(f"| {name} | {count} of {len(turns)} ({count / len(turns):.1%}) |")
    middle = median(t.candidates[t.chosen].pcmi_h for t in turns)
    print(f"| median `pcmi_h` of the reply | {middle:.1f} |")
    reasons = Counter((c.rejected or "kept").split(":")[0] for t in turns for c in t.candidates)
    listed = ", ".join(f"{reason} {count}" for reason, count in reasons.most_common())
    print(f"| candidates | {listed} |")


if __name__ == "__main__":
    main()
