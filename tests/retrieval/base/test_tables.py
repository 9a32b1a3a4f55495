import io
import zipfile

import openpyxl
import pytest

from retrieval.base.errors import UserError
from retrieval.base.tables import workbook_tables


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def with_empty_fill(data):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</fills>", b"<fill/></fills>"))
    return file.getvalue()


def with_damaged_compression(data):
    start = data.index(b"xl/worksheets/sheet1.xml") + len("xl/worksheets/sheet1.xml")
    return data[:start] + b"\xff" * 20 + data[start + 20 :]


@pytest.mark.parametrize("damage", [with_empty_fill, with_damaged_compression])
def test_a_damaged_workbook_gets_one_line(damage):
    with pytest.raises(UserError, match=r"^not an Excel workbook .*Save it again\.$"):
        workbook_tables(damage(workbook(["fact"])), bool)


def test_a_row_holds_its_filled_cells_alone_and_no_escapes():
    [table] = workbook_tables(workbook(["fact"], {1: "a_x000D_b", 16_000: 5}), {"fact"}.issubset)
    assert table.rows == [(2, {0: "a\rb", 15_999: "5"})]
