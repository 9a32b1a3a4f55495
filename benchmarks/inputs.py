"""Model-written turns that no training saw."""

from itertools import cycle, islice
from pathlib import Path

from retrieval.base.records import read_records
from retrieval.reading.corpus import default_facts

FOLDER = Path(__file__).parent


def rows(name):
    return read_records(FOLDER / f"{name}.jsonl", dict)


def numbered_facts(count):
    """The default facts over and over, each made new by its number."""
    facts = islice(cycle(default_facts()), count)
    return [f"{fact.text} It is number {n}." for n, fact in enumerate(facts)]


def requests_with_facts(bot, count, skip=0):
    """The first `count` turns that get a fact from the default corpus."""
    found = []
    for seed, row in list(enumerate(rows("turns")))[skip:]:
        request = bot.request(row["history"], seed=seed)
        if request.job.fact:
            found.append(request)
        if len(found) == count:
            break
    return found
