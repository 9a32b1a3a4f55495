"""Faults in the replies. These checks share no code with the guards that they test."""

import re
from collections.abc import Callable, Sequence
from statistics import median

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from chatbot.record import Turn
from retrieval.base.errors import UserError
from retrieval.base.hub import model_folder
from retrieval.base.precision import fast_dtype


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _content(text: str) -> set[str]:
    return {word[:5] for word in _words(text) if word not in ENGLISH_STOP_WORDS and len(word) > 2}


def _invented(turn: Turn, fact: str) -> bool:
    known = " ".join([*turn.history, fact]).lower().replace(",", "")
    marked = re.findall(r"\d[\d.]*\d|\d|(?<=[a-z;:] )[A-Z][a-z]+", turn.reply.replace(",", ""))
    return any(word.lower()[:5] not in known for word in marked)


CHECKS: dict[str, Callable[[Turn, str], bool]] = {
    "invents a number or a name": _invented,
    "leaves the fact out": lambda turn, fact: (
        len(_content(fact) & _content(turn.reply)) < len(_content(fact)) / 3
    ),
    "is the fallback": lambda turn, _: turn.candidates[turn.chosen].origin == "fallback",
    "says something of its own": lambda turn, fact: len(_content(turn.reply) - _content(fact)) >= 3,
    "holds the whole fact word for word": lambda turn, fact: (
        " ".join(_words(fact)) in " ".join(_words(turn.reply))
    ),
}


def quality_figures(turns: Sequence[Turn], judge: str | None = None) -> dict[str, float]:
    """Shares of the turns with a fact. `judge` names an entailment model."""
    told = [(turn, turn.fact.text) for turn in turns if turn.fact]
    counts = {name: sum(check(*pair) for pair in told) for name, check in CHECKS.items()}
    if judge:
        counts["contradicts the fact"] = _contradicted(told, judge)
    middle = median(turn.candidates[turn.chosen].pcmi_h for turn, _ in told)
    shares = {name: round(count / len(told), 4) for name, count in counts.items()}
    return shares | {"median pcmi_h": round(middle, 2)}


@torch.inference_mode()
def _contradicted(told: Sequence[tuple[Turn, str]], judge: str) -> int:
    folder = model_folder(judge)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    model = AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=fast_dtype(torch.device("cpu")), use_safetensors=True, trust_remote_code=False
    )
    labels = [label.lower() for _, label in sorted(model.config.id2label.items())]
    if "contradiction" not in labels:
        raise UserError(f"{judge} has no label for a contradiction. Give an entailment model.")
    pairs = (tokenizer(f, turn.reply, truncation=True, return_tensors="pt") for turn, f in told)
    return sum(labels[model(**pair).logits.argmax()] == "contradiction" for pair in pairs)
