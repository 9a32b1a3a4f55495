import socket

import pytest
from playwright.sync_api import expect

from chatbot.cli.address import Address
from chatbot.study.pairs import Pair
from chatbot.study.ratings import Study
from chatbot.ui.hosting import host
from chatbot.ui.rating import rating_page
from tests.makers import candidate


def test_a_rater_rates_blind_marks_words_and_resumes(browser, tmp_path):
    study = Study(tmp_path / "ratings.sqlite")
    good, bad = candidate(tokens=("Well", " <b>done</b>")), candidate(tokens=("Eh",))
    good.logp.hk[1] += 1
    study.add([Pair("2", name, "acknowledgement", ("I won",), good, bad) for name in "ab"])
    assert len({study.showing(1, str(rater)).order for rater in range(40)}) == 2
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = Address("127.0.0.1", free.getsockname()[1])
    server, page, sent = host(rating_page(study), address), browser.new_page(), []
    page.on("requestfinished", lambda r: r.method == "POST" and sent.append(r.response().text()))

    for name, left in (("Model-labelled", "2 to go"), (" model-labelled", "1 to go")):
        page.goto(f"http://127.0.0.1:{address.port}")
        page.get_by_label("Your name").fill(name)
        page.get_by_role("button", name="Start").click()
        expect(page.locator(".hint")).to_have_text(left)
        side = "AB"[page.locator(".reply").all_text_contents().index(good.text)]
        page.locator("#answer").get_by_label(side, exact=True).click()
        page.locator("#marks").get_by_label("<b>done</b>").click()
        page.get_by_role("button", name="Next").click()
        expect(page.get_by_text(left)).to_be_hidden()
    page.close()
    server.close(verbose=False)
    share = pytest.approx(good.logp.pcmi_h[1] / good.pcmi_h)
    assert [(r.choice, r.shares["pcmi_h"]) for r in study.ratings()] == [("treatment", share)] * 2
    assert sent and not any(word in text for text in sent for word in ("treatment", "pcmi_h"))
