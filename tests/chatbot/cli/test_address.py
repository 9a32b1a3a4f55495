import socket

import pytest

from chatbot.cli import main
from chatbot.cli.address import Address


@pytest.mark.parametrize(
    ("name", "on_loopback", "on_network"),
    [
        ("localhost", True, True),
        ("::1", True, True),
        ("chat.test", True, True),
        ("192.0.2.7", False, True),
        ("desk", False, True),
        ("desk.local", False, True),
        ("other.test", False, False),
        ("127.0.0.1.other.test", False, False),
        ("", False, False),
    ],
)
def test_the_names_that_a_server_answers_to(monkeypatch, name, on_loopback, on_network):
    monkeypatch.setattr(socket, "gethostname", lambda: "Desk")
    assert Address("127.0.0.1", 7860, names=("chat.test",)).answers_to(name) == on_loopback
    assert Address("0.0.0.0", 7860, names=("chat.test",)).answers_to(name) == on_network


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--certificate", "absent.pem"], "cannot use the certificate absent.pem"),
        (["--certificate", __file__], "in PEM form"),
        (["--key", "key.pem"], "--key has no certificate"),
        (["--allow-host", "https://chat.test/"], "a host name alone"),
        (["--expire", "0"], "--expire is 0"),
    ],
)
def test_a_mistake_gets_one_line(capsys, options, cause):
    assert main(["serve", *options]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
