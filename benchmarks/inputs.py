"""Model-written turns that no training saw."""

from pathlib import Path

from retrieval.files import read_records

FOLDER = Path(__file__).parent


def rows(name):
    return read_records(FOLDER / f"{name}.jsonl", dict)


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
