"""Keeping Gradio away from the user's proxy, which downloads of models still go through."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_proxies() -> Iterator[None]:
    """For Gradio's import, which fails on a SOCKS proxy, and its launch, which calls itself."""
    before = os.environ.get("no_proxy")  # noqa: SIM112 (this spelling overrides NO_PROXY)
    os.environ.update(no_proxy="*")
    try:
        yield
    finally:
        if before is None:
            os.environ.pop("no_proxy")
        else:
            os.environ.update(no_proxy=before)
