"""Fitting the word counts and the predictor of linguistic specificity in assets/."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import save_file
from scipy.stats import spearmanr, zscore
from sklearn.linear_model import Ridge

from chatbot.scores import FloatArray
from chatbot.specificity.measures import WEIGHTS, linguistic_features
from chatbot.specificity.word_counts import WordCounts
from retrieval.base.errors import UserError
from retrieval.base.tables import read_table
from retrieval.encoder import Encoder
from training.data.topical_chat import read_folder

LABELS = {"general": 0.0, "specific": 1.0}
PLACEHOLDER = re.compile(r"<USER>|<URL>|@\w+|https?://\S+")
PENALTY = 3.0


class Rated(NamedTuple):
    name: str
    domain: str  # the second word of the file's name: ko_yelp.tsv, gao_twitter_train.tsv
    features: FloatArray
    ratings: FloatArray


def fit_specificity(rated: Path, topical_chat: Path) -> dict[str, float]:
    """Gives each file's Spearman correlation, by a predictor that did not see its domain."""
    conversations, _ = read_folder(topical_chat)
    arrays = WordCounts.count(text for chat in conversations for text in chat.utterances)
    counts, encoder = WordCounts(arrays), Encoder()
    files = []
    for path in sorted(rated.glob("*.tsv")):
        rows = read_table(path, _rated)
        texts, ratings = [text for text, _ in rows], np.array([rating for _, rating in rows])
        domain = path.stem.split("_")[:2][-1]
        files.append(Rated(path.name, domain, linguistic_features(texts, encoder, counts), ratings))
    if len({file.domain for file in files}) < 2:
        raise UserError(f"{rated} has no rated .tsv files from two domains. Check the folder.")
    figures = {}
    for file in files:
        slope = _slope([other for other in files if other.domain != file.domain])
        figures[file.name] = round(float(spearmanr(file.features @ slope, file.ratings)[0]), 3)
    slope = _slope(files)
    middle = np.mean([np.mean(file.features @ slope) for file in files])
    save_file(arrays | {"slope": slope, "intercept": np.array([-middle])}, WEIGHTS)
    return figures


def _slope(files: Sequence[Rated]) -> FloatArray:
    """Each file is centred, so only what holds inside a domain is learned. Domains weigh alike."""
    sizes = {f.domain: sum(len(g.ratings) for g in files if g.domain == f.domain) for f in files}
    features = np.vstack([file.features - file.features.mean(0) for file in files])
    ratings = np.concatenate([zscore(file.ratings) for file in files])
    weights = np.concatenate([np.full(len(f.ratings), 1_000 / sizes[f.domain]) for f in files])
    slope: FloatArray = Ridge(PENALTY).fit(features, ratings, weights).coef_
    return slope


def _rated(row: list[str]) -> tuple[str, float]:
    try:
        rating = LABELS[row[1]] if row[1] in LABELS else float(row[1])
    except (IndexError, ValueError) as error:
        raise UserError("no rating. Give the text, a tab and a number.") from error
    return PLACEHOLDER.sub("", row[0]).strip(), rating
