import pytest

from chatbot.study.ratings import Study
from retrieval.base.errors import UserError


@pytest.mark.parametrize("name", ["absent/ratings.sqlite", "."])
def test_a_database_that_cannot_be_made_is_named(tmp_path, name):
    with pytest.raises(UserError, match="cannot make a database"):
        Study(tmp_path / name)
