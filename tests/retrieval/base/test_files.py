import pytest

from retrieval.base.files import read_text

TEXT = "Crème brûlée\nIt’s 5 °C.\n"


@pytest.mark.parametrize(
    ("data", "text"),
    [
        *((TEXT.encode(name), TEXT) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        (b"a ~{ab~} c", "a ~{ab~} c"),
        (b"It\x92s 5 \xb0C.", "It’s 5 °C."),
        (TEXT.encode() + b"caf\xe9\r\n\x81", f"{TEXT}café\n\ufffd"),
    ],
)
def test_no_byte_changes_how_the_others_are_read(tmp_path, data, text):
    (tmp_path / "file").write_bytes(data)
    assert read_text(tmp_path / "file") == text
