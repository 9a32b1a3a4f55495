"""Starting the web app."""

from collections.abc import Callable
from typing import Any

from chatbot.address import Address
from chatbot.bot import Chatbot
from chatbot.saved import GALLERY, load_chat
from chatbot.store import Store
from chatbot.ui.hosting import host
from chatbot.ui.page import build_page
from chatbot.ui.worker import Worker
from retrieval.paths import data_folder


def launch(make_bot: Callable[[], Chatbot], address: Address) -> Any:
    store, worker = Store(data_folder() / "chats.sqlite"), Worker()
    bot = worker.submit(make_bot).result()
    page = host(build_page(bot, worker, store, load_chat(GALLERY)), address)
    worker.submit(bot.ready)  # while the visitor types; a first turn waits behind it
    return page
