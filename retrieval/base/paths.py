"""Where the product's own files are, and where it keeps the user's."""

import os
from pathlib import Path

import platformdirs

ROOT = Path(__file__).resolve().parents[2]
ASSETS = ROOT / ("assets" if (ROOT / "pyproject.toml").is_file() else "pcmi_chat_assets")


def cache_folder() -> Path:
    return _made(os.environ.get("PCMI_CHAT_CACHE") or platformdirs.user_cache_dir("pcmi-chat"))


def data_folder() -> Path:
    return _made(os.environ.get("PCMI_CHAT_DATA") or platformdirs.user_data_dir("pcmi-chat"))


def _made(folder: str) -> Path:
    Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    return Path(folder)
