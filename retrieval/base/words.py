"""The words that carry a text's content."""

import functools
import re
from collections.abc import Iterable
from itertools import accumulate, islice, pairwise

import sentencex
import snowballstemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]{2,}")
CONTRACTIONS = {
    "ve",
    "ll",
    "don",
    "didn",
    "doesn",
    "isn",
    "wasn",
    "aren",
    "won",
    "did",
    "does",
    "just",
}
DATES = re.compile(r"\w+day|january|february|march|april|june|july|august|\w+ber")


@functools.lru_cache(maxsize=20_000)
def content_words(text: str) -> frozenset[str]:
    words = set(WORD.findall(text.casefold())) - ENGLISH_STOP_WORDS - CONTRACTIONS
    return frozenset(map(stem, words))


@functools.lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(word.replace(",", "")))


def subject_words(text: str) -> set[str]:
    """The first two content words, which in a fact mostly name its subject."""
    stems = (found for word in WORD.findall(text) for found in content_words(word))
    return set(islice(stems, 2))


def coverage(fact: str, text: str) -> float:
    """The share of the fact's content words that the text holds."""
    words = content_words(fact)
    return len(words & content_words(text)) / len(words) if words else float(fact in text)


def names_in(texts: Iterable[str]) -> set[str]:
    """The stems of words that have a capital inside a sentence, and are never without one."""
    capital, small = set(), set()
    for text in texts:
        for sentence in sentences(text):
            words = WORD.findall(sentence)
            capital |= {word.casefold() for word in words[1:] if word[0].isupper()}
            small |= {word for word in words if word.islower()}
    return {stem(word) for word in capital if not DATES.fullmatch(word)} - set(map(stem, small))


def sentences(text: str) -> list[str]:
    whole = text.encode(errors="replace").decode()  # the library refuses half a surrogate pair
    found = []
    for part in sentencex.segment("en", whole):
        # It keeps a quotation in one piece, however long, so a long one has its marks hidden.
        hidden = re.sub(r"(?<!\S)[\"'`‘“(\[]", "A", part) if len(part) > 400 else ""
        ends = accumulate(map(len, sentencex.segment("en", hidden)), initial=0)
        found += [part[start:end] for start, end in pairwise(ends)] or [part]
    return [part.strip() for part in found if part.strip()] or [""]
