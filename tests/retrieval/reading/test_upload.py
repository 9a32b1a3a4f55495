import zipfile

import pytest

from retrieval.base.errors import UserError
from retrieval.reading import upload
from retrieval.reading.facts import read_facts
from retrieval.reading.upload import MAX_UNPACKED_BYTES, MAX_UPLOADED_FACTS, read_upload
from tests.makers import CASES

FILES = [CASES / "facts" / "excel-german.csv", CASES / "museum" / "faq.xlsx"]


def test_an_upload_reads_as_the_same_files_do():
    assert read_upload(FILES, " ") == read_facts(FILES)


@pytest.mark.parametrize("name", ["facts.xlsx", "facts.docx"])
def test_a_small_file_that_unpacks_too_far_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("part.xml", bytes(MAX_UNPACKED_BYTES + 1))
    with pytest.raises(UserError, match="unpacks to over 50 MB"):
        read_upload(tmp_path / name, "")


def test_too_many_facts_are_refused(tmp_path):
    lines = (f"This is fact number {i}.\n" for i in range(MAX_UPLOADED_FACTS + 1))
    (tmp_path / "many.txt").write_text("".join(lines))
    with pytest.raises(UserError, match="many.txt has over 20,000 facts"):
        read_upload(tmp_path / "many.txt", "")


def test_a_reading_that_does_not_end_is_stopped(monkeypatch):
    monkeypatch.setattr(upload, "MAX_READING_SECONDS", 0)
    with pytest.raises(UserError, match="faq.xlsx takes too much time"):
        read_upload(FILES, "")
