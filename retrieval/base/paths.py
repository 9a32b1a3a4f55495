"""Where the product's own files are, and where it keeps the user's."""

import os
from pathlib import Path

import platformdirs

from retrieval.base.errors import UserError

ROOT = Path(__file__).resolve().parents[2]
ASSETS = ROOT / ("assets" if (ROOT / "pyproject.toml").is_file() else "pcmi_chat_assets")


def cache_folder() -> Path:
    """It may be read-only: a cache is only ever a saving."""
    return _made("PCMI_CHAT_CACHE", platformdirs.user_cache_dir("pcmi-chat"), os.X_OK)


def data_folder() -> Path:
    return _made("PCMI_CHAT_DATA", platformdirs.user_data_dir("pcmi-chat"), os.X_OK | os.W_OK)


def _made(variable: str, default: str, access: int) -> Path:
    folder = Path(os.environ.get(variable) or default)
    remedy = f"Make it a folder that you can write to, or name another in {variable}."
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot make {folder} ({error.strerror}). {remedy}") from error
    if not os.access(folder, access):
        raise UserError(f"cannot write to {folder}. {remedy}")
    return folder
