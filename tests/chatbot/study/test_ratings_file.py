import pytest

from chatbot.study.ratings_file import read_ratings
from retrieval.base.errors import UserError
from tests.makers import CASES

HEADER = "experiment;pair;rater;choice;PcmiH-Share\n"


@pytest.mark.parametrize(
    ("name", "first"), [("nan", {}), ("na", {}), ("header-words", {"pcmi_h": 0.9})]
)
def test_missing_shares_and_a_header_in_words(name, first):
    ratings = read_ratings(CASES / "more-facts" / f"ratings-{name}.csv")
    assert [rating.shares for rating in ratings[:2]] == [first, {"pcmi_h": 0.8}]


def test_a_share_is_a_finite_number(tmp_path):
    (tmp_path / "r.csv").write_text(f"{HEADER}1.0;a;x;control;12,5%\n")
    [rating] = read_ratings(tmp_path / "r.csv")
    assert (rating.experiment, rating.shares) == ("1", {"pcmi_h": 0.125})
    (tmp_path / "r.csv").write_text(f"{HEADER}1;a;x;control;inf\n")
    with pytest.raises(UserError, match="line 2: pcmi_h_share is inf"):
        read_ratings(tmp_path / "r.csv")
