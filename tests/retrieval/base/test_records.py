import json

import pytest

from retrieval.base.errors import UserError
from retrieval.base.records import json_records, read_records

ROWS = [{"history": ["hi"], "fact": "Owls hoot."}, {"history": ["café?"]}]
LINES = "\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS)


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode("utf-16"),
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.replace("history", "History").replace('"fact"', '"FACT "').encode(),
        json.dumps(ROWS).encode(),
        json.dumps(ROWS, indent=2).encode(),
    ],
)
def test_records_are_the_same_however_they_were_saved(tmp_path, data):
    (tmp_path / "rows").write_bytes(data)
    assert read_records(tmp_path / "rows", dict) == ROWS


def test_one_object_may_span_lines(tmp_path):
    (tmp_path / "row").write_text(json.dumps(ROWS[0], indent=2))
    assert read_records(tmp_path / "row", dict) == ROWS[:1]


@pytest.mark.parametrize(
    ("text", "place"), [("{}\n\n{oops", "line 3"), ("[1, 2]", "line 1"), ("[{}, 2]", "item 2")]
)
def test_a_bad_record_is_named(tmp_path, text, place):
    (tmp_path / "rows").write_text(text)
    with pytest.raises(UserError, match=f"rows, {place}: not"):
        read_records(tmp_path / "rows", dict)


def test_a_cut_first_line_costs_itself_alone():
    records = json_records(['{"history": ["hi"]\n', '{"a": 1}\n', '{"a": 2}\n'])
    assert [record.content for record in records][1:] == [{"a": 1}, {"a": 2}]
