"""Starting the web app."""

import logging
from collections.abc import Callable
from typing import Any

from chatbot.bot import Chatbot
from chatbot.cli.address import Address
from chatbot.storage.saved import GALLERY, load_chat
from chatbot.storage.store import Store
from chatbot.ui.hosting import host
from chatbot.ui.page import build_page
from chatbot.ui.worker import Worker
from retrieval.base.errors import first_line
from retrieval.base.paths import data_folder

log = logging.getLogger(__name__)


def launch(make_bot: Callable[[], Chatbot], address: Address) -> Any:
    store, worker = Store(data_folder() / "chats.sqlite"), Worker()
    bot = worker.submit(make_bot).result()
    page = host(build_page(bot, worker, store, load_chat(GALLERY)), address)
    worker.submit(lambda: _get_ready(bot))  # while the visitor types; a first turn waits behind it
    return page


def _get_ready(bot: Chatbot) -> None:
    try:
        bot.ready()
    except Exception as error:
        log.error("Not ready (%s). The first turn will try again.", first_line(error))
