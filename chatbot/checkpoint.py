"""A checkpoint: a folder with a LoRA adapter, and pcmi.json for what peft does not store."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from chatbot.record import Thresholds, check_format
from retrieval.errors import UserError
from retrieval.files import read_object
from retrieval.paths import ASSETS

FORMAT = 1
SHIPPED = ASSETS / "checkpoint"
MANIFEST = "pcmi.json"
ADAPTER = "adapter_model.safetensors"
ADAPTER_CONFIG = "adapter_config.json"


@dataclass
class Checkpoint:
    folder: Path
    model: str  # the base model's hub name or folder
    thresholds: dict[str, Thresholds] = field(default_factory=dict)  # "default" and "plain"
    figures: dict[str, Any] = field(default_factory=dict)  # what fit and calibrate measured

    @classmethod
    def open(cls, folder: Path) -> "Checkpoint":
        for name in (MANIFEST, ADAPTER, ADAPTER_CONFIG):
            if not (folder / name).is_file():
                raise UserError(
                    f"{folder} is not a checkpoint: it has no {name}. "
                    "Give a folder that `pcmi-train fit` wrote."
                )
        manifest = read_object(folder / MANIFEST)
        check_format(manifest.get("format", FORMAT), FORMAT, "checkpoint")
        try:
            pairs = {mode: Thresholds(**pair) for mode, pair in manifest["thresholds"].items()}
            return cls(folder, str(manifest["model"]), pairs, dict(manifest["figures"]))
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise UserError(
                f"{folder / MANIFEST} is damaged ({error}). Restore it, or fit again."
            ) from error

    def save(self) -> None:
        manifest = {
            "format": FORMAT,
            "model": self.model,
            "thresholds": {mode: asdict(pair) for mode, pair in self.thresholds.items()},
            "figures": self.figures,
        }
        draft = self.folder / f"{MANIFEST}.new"
        draft.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        draft.replace(self.folder / MANIFEST)
