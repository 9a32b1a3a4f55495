import zipfile

import pytest

from retrieval.base.errors import UserError
from retrieval.reading.upload import MAX_WORKBOOK_BYTES, read_upload


def test_a_small_workbook_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "facts.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", bytes(MAX_WORKBOOK_BYTES + 1))
    with pytest.raises(UserError, match="unpacks to over 50 MB"):
        read_upload(tmp_path / "facts.xlsx", "")
