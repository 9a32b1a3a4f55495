"""Where the web app listens and who may use it, checked before any model loads."""

import errno
import ipaddress
import os
import socket
from argparse import ArgumentParser
from dataclasses import dataclass

from retrieval.base.errors import UserError
from retrieval.base.numbers import number

PASSWORD = "PCMI_CHAT_PASSWORD"


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    login: tuple[str, str] | None = None

    @classmethod
    def checked(cls, host: str, port: int, user: str | None, no_auth: bool) -> "Address":
        number(port, "--port", 1, 65_535)
        if user and not os.environ.get(PASSWORD):
            raise UserError(f"--auth has no password. Put one in the variable {PASSWORD}.")
        if not (user or no_auth or _is_loopback(host)):
            raise UserError(
                f"anyone who can reach {host} could use the page. "
                "Add --auth USER, or --no-auth if you mean that."
            )
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise UserError(f"port {port} is in use. Choose another with --port.") from error
            raise UserError(f"cannot listen on {host}:{port}. Check --host and --port.") from error
        return cls(host, port, (user, os.environ[PASSWORD]) if user else None)


def address_options(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=7860)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument(
        "--auth", metavar="USER", help=f"ask for a login; the password is ${PASSWORD}"
    )
    parser.add_argument(
        "--no-auth", action="store_true", help="listen beyond this machine without one"
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
