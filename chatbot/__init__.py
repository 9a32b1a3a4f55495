"""pcmi-chat's Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from chatbot.record import Candidate, Thresholds, Turn
from chatbot.selection import select
from chatbot.settings import Sampling
from chatbot.specificity.levels import Levels
from retrieval.base.errors import UserError

if TYPE_CHECKING:
    from chatbot.bot import Chatbot

__all__ = [
    "Candidate",
    "Chatbot",
    "Levels",
    "Sampling",
    "Thresholds",
    "Turn",
    "UserError",
    "select",
]


def __getattr__(name: str) -> Any:
    """`Chatbot` brings torch, which takes seconds to import. Work on records does without."""
    if name == "Chatbot":
        return import_module("chatbot.bot").Chatbot
    raise AttributeError(f"module 'chatbot' has no attribute {name!r}")
