"""The four kinds of synthetic damage to a reply (Ko, Durrett and Li 2019, section 4.2)."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from textblob.taggers import PatternTagger

CONNECTIVES = [
    "also",
    "although",
    "and",
    "because",
    "before",
    "but",
    "however",
    "if",
    "instead",
    "or",
    "otherwise",
    "since",
    "so",
    "then",
    "therefore",
    "though",
    "unless",
    "until",
    "when",
    "whereas",
    "while",
    "yet",
    "after",
]
FUNCTION_TAGS = {"DT", "IN", "MD", "PRP", "PRP$", "WDT", "WP", "WRB"}
CONTENT_TAGS = ("NN", "VB", "JJ", "RB")  # and their subdivisions
AUXILIARIES = {
    "am",
    "is",
    "are",
    "was",
    "were",
    "be",
    "been",
    "being",
    "do",
    "does",
    "did",
    "have",
    "has",
    "had",
    "not",
}
TOKEN = re.compile(r"[\w'’-]+|[^\w\s]")
PHRASE_END = re.compile(rf"([.,;:!?]+(?:\s+|$)|\s+(?:{'|'.join(CONNECTIVES)})\s+)")
LEAST_USES = 5  # of a function word under a tag; fewer are the tagger's slips

Word = tuple[re.Match[str], str, str]  # where it stands, its kind of damage, and its part of speech


class Damager:
    """Replacements come from `replies`: content words as often as they occur, the rest evenly."""

    def __init__(self, replies: Sequence[str], seed: int) -> None:
        self._draw, self._tagger = random.Random(seed), PatternTagger()
        self._phrases = [p for reply in replies for p in PHRASE_END.split(reply)[::2] if " " in p]
        uses: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for reply in replies:
            for match, kind, tag in self._words(reply):
                uses[kind, tag][match[0] if tag.startswith("NNP") else match[0].lower()] += 1
        self._choices = {
            key: list(counts.elements())
            if key[0] == "content"
            else [word for word, count in counts.items() if count >= LEAST_USES]
            for key, counts in uses.items()
        }
        self._choices["connective", ""] = CONNECTIVES

    def damage(self, reply: str, kind: str) -> str | None:
        """The reply with one word or phrase replaced, if it has one of this kind."""
        if kind == "phrase":
            parts = PHRASE_END.split(reply)
            places = [i for i in range(0, len(parts), 2) if parts[i].strip()]
            if len(places) < 2:  # another's only phrase would be a real reply
                return None
            at = self._draw.choice(places)
            span = len("".join(parts[:at])), len("".join(parts[: at + 1]))
            return self._replaced(reply, span, self._phrases)
        words = [(m, tag) for m, its_kind, tag in self._words(reply) if its_kind == kind]
        if not words:
            return None
        match, tag = self._draw.choice(words)
        return self._replaced(reply, match.span(), self._choices.get((kind, tag), ()))

    def _replaced(self, reply: str, span: tuple[int, int], choices: Sequence[str]) -> str | None:
        before, old, after = reply[: span[0]], reply[span[0] : span[1]], reply[span[1] :]
        drawn = self._draw.choices(choices, k=10) if choices else []
        new = next((text for text in drawn if text.casefold() != old.casefold()), None)
        if new is None:
            return None
        # Neither the capital nor the article may give the swap away.
        if not before.strip() or before.rstrip()[-1] in ".!?":
            new = new[0].upper() + new[1:] if old[0].isupper() else new
        elif not self._tagger.tag(new.split()[0], tokenize=False)[0][1].startswith("NNP"):
            new = "I" if new == "i" else new if re.match(r"I\b", new) else new[0].lower() + new[1:]
        ending = "n" * (new[0].lower() in "aeiou")
        return re.sub(r"\b([Aa])n? $", rf"\g<1>{ending} ", before) + new + after

    def _words(self, reply: str) -> Iterable[Word]:
        matches = list(TOKEN.finditer(reply))
        tagged = self._tagger.tag(" ".join(match[0] for match in matches), tokenize=False)
        for match, (_, tag) in zip(matches, tagged, strict=False):
            word = match[0].lower()
            if word in CONNECTIVES:
                yield match, "connective", ""
            elif word.isalpha() and tag in FUNCTION_TAGS:
                yield match, "function", tag
            elif word.isalpha() and tag.startswith(CONTENT_TAGS) and word not in AUXILIARIES:
                yield match, "content", tag
