"""The `pcmi-chat` command."""

from chatbot.cli.commands import main

__all__ = ["main"]
