"""Finding a pretrained model's files: a folder, the local cache, or one download."""

import logging
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from transformers.utils.logging import set_tqdm_hook

from retrieval.base.errors import UserError, first_line

log = logging.getLogger(__name__)

# Weights come as safetensors alone, and no code is fetched.
FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]
OTHER_FORMATS = ["onnx/*", "openvino/*"]


def model_folder(name: str) -> str:
    """A cached model is used without asking the network, so start-up never waits for one."""
    set_tqdm_hook(_quiet)  # here, since every load starts here; downloads keep their bars
    if Path(name).is_dir():
        return name
    try:
        cached = _snapshot(name, local_files_only=True)
        if any(Path(cached).glob("model*.safetensors")):
            return cached
    except LocalEntryNotFoundError:
        pass
    except HFValidationError as error:
        raise UserError(f"{name} is neither a folder nor a model's hub name. Check it.") from error
    log.info("Downloading %s from huggingface.co (first start only)", name)
    try:
        folder = _snapshot(name, local_files_only=False)
    except HfHubHTTPError as error:
        raise UserError(
            f"huggingface.co refused {name} ({first_line(error)}). Check the model's name."
        ) from error
    except Exception as error:  # the client lets its transport's own errors through
        raise UserError(
            f"cannot download {name} from huggingface.co. "
            "Connect to the internet for the first start, then try again."
        ) from error
    if not any(Path(folder).glob("model*.safetensors")):
        raise UserError(
            f"no safetensors weights arrived for {name}. "
            "Check your connection, and that the model has them."
        )
    return folder


def _quiet(bar: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return bar(*arguments, **options | {"disable": True})


def _snapshot(name: str, local_files_only: bool) -> str:
    return snapshot_download(
        name, allow_patterns=FILES, ignore_patterns=OTHER_FORMATS, local_files_only=local_files_only
    )
