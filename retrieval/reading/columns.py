"""The facts of a table: a column of them, questions with answers, or each row with its names."""

from collections import Counter
from collections.abc import Iterator

from retrieval.base.errors import UserError
from retrieval.base.tables import SENTENCE_WORDS, Expected, Table, column_key
from retrieval.reading.passages import (
    HEADING_CHARS,
    Block,
    Entry,
    is_closed,
    passages,
    whole_or_cut,
)
from retrieval.reading.tidying import listed, shortened, tidy

CERTAIN_NAMES = ("fact", "facts", "funfact", "facttext")
FACT_NAMES = (*CERTAIN_NAMES, "til", "text", "title", "sentence", "trivia")
SOURCE_NAMES = ("source", "sources", "url", "link", "permalink", "reference", "article")
QUESTION_NAMES = ("question", "questions", "q", "faq")
ANSWER_NAMES = ("answer", "answers", "a", "correctanswer", "response", "reply")
SAMPLE = 1_000  # rows, by which a column's kind is told
EVERY_COLUMN = "all"


def fact_header(column: str | None) -> Expected:
    names = {*FACT_NAMES, *QUESTION_NAMES}
    if column and not column.isdecimal():
        names.add(column_key(column))
    return lambda keys: bool(keys & names)


def table_entries(table: Table, name: str, column: str | None) -> Iterator[Entry]:
    if not table.rows:
        return
    words = _mean_words(table)
    source = _named(table, SOURCE_NAMES)
    if source is None:
        source = next((i for key, i in table.columns.items() if key.endswith("url")), None)
    if not column and (pair := _question_and_answer(table)):
        question, answer = pair
        for _, cells in table.rows:
            if answer in cells:
                texts = passages(cells[answer], _as_question(cells.get(question, "")))
                yield from (Entry(text, _cell(cells, source) or name) for text in texts)
            else:
                yield Entry(skipped="as questions with no answer")
        return
    fact = _fact_column(table, words, source, column)
    if fact is None:
        for _, cells in table.rows:
            values = {i: cell for i, cell in cells.items() if i != source}
            for text in whole_or_cut(_row_text(table, values), next(iter(values.values()), "")):
                yield Entry(text, _cell(cells, source) or name)
        return
    title = _named(table, ("title", "name"))
    others = sorted(words.keys() - {fact})
    if source is None and len(others) == 1 and others[0] > fact:
        source = None if _named(table, FACT_NAMES) is not None else others[0]
    source, title = (None if i == fact else i for i in (title if source is None else source, title))
    if unread := [table.header[i] for i in others if i != source and i in table.header]:
        reason = f"as other columns ({listed(unread, 5)})"
        yield from [Entry(skipped=reason)] * min(len(unread), SAMPLE)
    for _, cells in table.rows:
        if fact not in cells:
            yield Entry(skipped="as rows with no fact")
        elif len(cells[fact]) < 12 and column_key(cells[fact]) in FACT_NAMES:
            yield Entry(skipped="as headings")
        else:
            for text in whole_or_cut(cells[fact], _cell(cells, title)):
                yield Entry(text, _cell(cells, source))


def table_blocks(table: Table) -> Iterator[Block]:
    """Of a table inside a document."""
    pair, fact = _question_and_answer(table), _named(table, CERTAIN_NAMES)
    for _, cells in table.rows:
        if pair and set(pair) <= cells.keys():
            yield Block("row", f"Q: {_as_question(cells[pair[0]])} {cells[pair[1]]}")
        else:
            yield Block("row", _cell(cells, fact) or _row_text(table, cells))


def _fact_column(
    table: Table, words: dict[int, float], source: int | None, column: str | None
) -> int | None:
    """None where no column holds sentences, so that each row is the fact."""
    filled = sorted(words.keys() | table.header.keys())
    listing = listed((f"{i + 1} {table.header.get(i, '')}".strip() for i in filled), 20)
    if column:
        if column_key(column) in table.columns:
            return table.columns[column_key(column)]
        if column.isdecimal() and len(column) < 9 and int(column) - 1 in filled:
            return int(column) - 1
        if column == EVERY_COLUMN:
            return None
        raise UserError(f"there is no column {column!r}. The columns are: {listing}.")
    options = [i for i in filled if i != source]
    if not options:
        raise UserError(f"there is no column of facts, only: {listing}. Add one.")
    keys = {i: column_key(table.header.get(i, "")) for i in options}
    certain = [i for i in options if keys[i] in CERTAIN_NAMES]
    sentences = [i for i in options if words.get(i, 0) >= SENTENCE_WORDS]
    named = [i for i in options if keys[i] in FACT_NAMES and (keys[i] != "title" or i in sentences)]
    for found in (certain, named, [i for i in named if i in sentences], sentences, options):
        if len(found) == 1:
            return found[0]
    if table.header and (not sentences or all(len(row.cells) == 1 for row in table.rows)):
        return None
    raise UserError(
        f"cannot tell which column holds the facts: {listing}. "
        f"Pick one, or `{EVERY_COLUMN}`, with --fact-column."
    )


def _question_and_answer(table: Table) -> tuple[int, int] | None:
    if _named(table, CERTAIN_NAMES) is not None:
        return None
    question, answer = _named(table, QUESTION_NAMES), _named(table, ANSWER_NAMES)
    if question is not None and answer is not None:
        return question, answer
    sample = [row.cells for row in table.rows[:SAMPLE]]
    asked = Counter(i for cells in sample for i, cell in cells.items() if cell.endswith("?"))
    for i, count in asked.most_common(1):
        if count > len(sample) / 2 and {max(cells) for cells in sample} <= {i, i + 1}:
            return (i, i + 1) if any(i + 1 in cells for cells in sample) else None
    return None


def _mean_words(table: Table) -> dict[int, float]:
    """By column, in its filled cells."""
    words: Counter[int] = Counter()
    counts: Counter[int] = Counter()
    for _, cells in table.rows[:: len(table.rows) // SAMPLE + 1]:
        words.update({i: len(cell.split(maxsplit=50)) for i, cell in cells.items()})
        counts.update(cells.keys())
    return {i: words[i] / counts[i] for i in counts}


def _row_text(table: Table, cells: dict[int, str]) -> str:
    """As "Ticket: Adult; Price: £9.50."."""
    parts = [
        f"{shortened(table.header[i], 60).rstrip(':')}: {cell}" if i in table.header else cell
        for i, cell in cells.items()
    ]
    is_pair = not table.header and len(parts) == 2
    text = f"{parts[0].rstrip(':')}: {parts[1]}" if is_pair else "; ".join(parts)
    return text if is_closed(text) else f"{text}."


def _as_question(text: str) -> str:
    question = shortened(tidy(text[: 2 * HEADING_CHARS]).rstrip("?:. "), HEADING_CHARS - 1)
    return question and f"{question}?"


def _named(table: Table, names: tuple[str, ...]) -> int | None:
    return next((table.columns[name] for name in names if name in table.columns), None)


def _cell(cells: dict[int, str], column: int | None) -> str:
    return "" if column is None else cells.get(column, "")
