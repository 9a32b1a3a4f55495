import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrieval.base.errors import UserError
from retrieval.reading.corpus import default_facts
from retrieval.reading.facts import Fact, read_facts
from tests.makers import CASES
from training.data.examples import written_examples

A, B = "Everest is 8,849 m high, and still growing.", 'The word "robot" comes from a Czech play.'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("facts")

    def read(name, text, column=None, encoding="utf-8"):
        (folder / name).write_bytes(text.encode(encoding))
        return read_facts(folder / name, column)

    return read


@pytest.mark.parametrize("path", sorted((CASES / "facts").iterdir()), ids=lambda path: path.name)
def test_every_form_gives_the_clean_facts(path):
    clean, found = read_facts(CASES / "facts" / "clean.csv").facts, read_facts(path).facts
    assert clean[0] == Fact(
        "Crème brûlée first appeared in print in a French cookbook of 1691.", "Crème brûlée"
    )
    assert found == ([Fact(fact.text) for fact in clean] if path.suffix == ".txt" else clean)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.md", f"# My favourite facts of all time\n\n- {A}\n\nWords:\n* {B}\n"),
        ("list.txt", f"Fun facts\r1. {A}\r2) {B}\r"),
        ("one.csv", f"Fact\n{A}\n{B}\n"),
        ("bare.csv", f"{A}\n{B}\n"),
        ("bare.tsv", f"1\t{A}\tEverest\n2\t{B}\tRobot\n"),
        ("german.csv", f"sep=;\nFakt;Quelle\n{A};Everest\n{B};Robot\n"),
        ("excel.txt", f"fact\tsource\n{A}\tEverest\n{B}\tRobot\n"),
        ("titled.tsv", f"Owls\tcats\tand dogs\nfact\tsource\n{A}\tEverest\n{B}\tRobot\n"),
        ("spaced.csv", f'source, fact\nEverest, "{A}"\nRobot, {B}\n'),
        ("list.json", json.dumps([A, B])),
        (
            "wrapped.json",
            json.dumps({"title": "Mine", "facts": [{"Fact": A}, {"fact": B}]}, indent=1),
        ),
        (
            "reddit.json",
            json.dumps(
                {
                    "data": {
                        "children": [{"kind": "t3", "data": {"title": f"TIL {t}"}} for t in (A, B)]
                    }
                }
            ),
        ),
    ],
)
def test_files_as_people_have_them(read, name, text):
    assert [fact.text for fact in read(name, text).facts] == [A, B]


def test_a_sentence_is_never_taken_for_the_header(read):
    assert len(read("list.txt", f"{B}\nFun fact, owls hoot\n{A}\n").facts) == 3
    assert read("own.tsv", f"Statement\tCategory\n{A}\tTrivia\n").facts[0].text == A


def test_a_numbered_header_and_a_line_with_loose_quotes(read):
    jaws = '"Jaws" was filmed at sea.'
    file = read("typed.csv", f'No.,Fact,Source\n1,"{A}",Everest\n2,{jaws},Jaws\n')
    assert file.facts == [Fact(A, "Everest"), Fact(jaws, "Jaws")]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["My facts"], [], [None, "Source", "FACT"], [1, "Everest", A], [], [2, None, B]):
        book.active.append(row)
    book.create_sheet().append(["Ask the team for more of these."])
    book.save(tmp_path / "facts.xlsx")
    file = read_facts(tmp_path / "facts.xlsx")
    assert file.facts == [Fact(A, "Everest"), Fact(B)]
    assert file.skipped == {"as rows of a sheet with no fact column": 1}


def test_an_ambiguous_column_is_asked_for(read):
    text = f"english\tnote\n{A}\tI heard this from a friend.\n"
    with pytest.raises(UserError, match="1 english, 2 note.*--fact-column"):
        read("two.tsv", text)
    assert (
        read("two.tsv", text, "English").facts[0].text
        == read("two.tsv", text, "1").facts[0].text
        == A
    )


def test_what_was_skipped_is_counted(read):
    file = read("mixed.txt", f"{A}\n{A.upper()}\n- ok\n{'long ' * 300}.\n")
    assert file.summary() == (
        "Read 1 fact from mixed.txt; skipped 1 as duplicates, 1 as too short, "
        "1 as over 1,000 characters."
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("empty.txt", "\n", "no facts"),
        ("header.csv", "fact,source\n", "no facts"),
        ("cut.jsonl", '{"text": "A whole fact."}\n{"text": ', "line 2"),
        ("fake.xlsx", "text", "not an Excel"),
        ("unquoted.csv", f"fact,source\n{A},Everest\n", "more cells"),
    ],
)
def test_a_bad_file_is_named(read, name, text, cause):
    with pytest.raises(UserError, match=cause) as error:
        read(name, text)
    assert name in str(error.value)


WORDS = ["owls", "café", "1,000", "a;b", '"so"', "AT&T", "x|y", "well,"]
sentence = st.lists(st.sampled_from(WORDS), min_size=4, max_size=9).map(
    lambda w: f"The {' '.join(w)}."
)


@given(
    st.lists(sentence, min_size=1, unique=True),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_separator_line_end_and_encoding(read, texts, delimiter, end, encoding):
    file = io.StringIO()
    rows = [("Fact", "Source"), *((text, "A book") for text in texts)]
    csv.writer(file, delimiter=delimiter, lineterminator=end).writerows(rows)
    assert read("any.csv", file.getvalue(), encoding=encoding).facts == [
        Fact(t, "A book") for t in texts
    ]


def test_the_default_corpus_is_reviewed_and_unseen_in_training():
    facts = default_facts()
    assert sum(fact.source.startswith("Wikipedia: ") for fact in facts) >= 1_500
    assert 0 < sum(fact.source == "randfacts" for fact in facts) < 1_000
    assert not {fact.text for fact in facts} & {example.fact for example in written_examples()}
