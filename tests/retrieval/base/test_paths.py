import os

import pytest

from retrieval.base.errors import UserError
from retrieval.base.paths import cache_folder, data_folder


def test_a_read_only_folder_does_for_the_cache_but_not_for_data(tmp_path, monkeypatch):
    monkeypatch.setenv("PCMI_CHAT_DATA", str(tmp_path))
    monkeypatch.setenv("PCMI_CHAT_CACHE", str(tmp_path))
    monkeypatch.setattr(os, "access", lambda _, mode: not mode & os.W_OK)  # root ignores chmod
    assert cache_folder() == tmp_path
    with pytest.raises(UserError, match="cannot write to .* PCMI_CHAT_DATA"):
        data_folder()


def test_a_folder_that_cannot_be_made_names_its_variable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PCMI_CHAT_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(UserError, match="cannot make .* PCMI_CHAT_CACHE"):
        cache_folder()
