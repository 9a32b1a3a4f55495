"""Training one LoRA adapter for the four views and the no-fact prompt."""

import hashlib
import json
import logging
import math
import random
import shutil
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from peft.helpers import disable_input_dtype_casting
from safetensors.torch import save_file
from transformers import (
    AutoModelForCausalLM,
    ProgressCallback,
    Trainer,
    TrainingArguments,
    set_seed,
)

from chatbot.checkpoint import ADAPTER, ADAPTER_CONFIG, MANIFEST, Checkpoint
from chatbot.device import choose_device, fast_dtype
from chatbot.prompts import Prompter
from retrieval.errors import UserError
from retrieval.hub import model_folder
from training.examples import Example, read_split
from training.loss import collate, nll_by_view, reply_nll, training_rows
from training.recipe import Recipe

log = logging.getLogger(__name__)

PROGRESS = "progress"  # the Trainer's own state, kept inside the output folder until the run ends
SAVE_EVERY = 25  # steps


def fit(
    data: Path, out: Path, recipe: Recipe, device_name: str = "auto", overwrite: bool = False
) -> Checkpoint:
    train, validation = read_split(data, "train"), read_split(data, "validation")
    validation = random.Random(recipe.seed).sample(
        validation, min(len(validation), recipe.validation_examples)
    )
    device = choose_device(device_name)
    start = Checkpoint.open(Path(recipe.start_from)) if recipe.start_from else None
    if start and start.folder.resolve() == out.resolve():
        raise UserError("--from and the output are the same folder. Give another output folder.")
    base = start.model if start else recipe.model
    if Path(base).is_dir():
        base = str(Path(base).resolve())  # so that the checkpoint opens from any folder
    prompter = Prompter(base)
    resume_from = _claim(out, _fingerprint(recipe, train), overwrite)

    set_seed(recipe.seed)
    model = load_model(base, device, start, recipe.rank)
    rows = training_rows(prompter, train, recipe.epochs, recipe.seed)
    arguments = TrainingArguments(
        output_dir=str(out / PROGRESS),
        num_train_epochs=1,  # the rows already hold every epoch
        per_device_train_batch_size=recipe.batch_size,
        train_sampling_strategy="group_by_length",
        learning_rate=recipe.learning_rate,
        warmup_steps=0.03,
        bf16=fast_dtype(device) == torch.bfloat16,
        use_cpu=device.type == "cpu",
        eval_strategy="steps",
        eval_steps=math.ceil(math.ceil(len(rows) / recipe.batch_size) / recipe.evaluations),
        save_steps=SAVE_EVERY,
        save_total_limit=2,
        logging_steps=SAVE_EVERY,
        disable_tqdm=False,
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        report_to="none",
        seed=recipe.seed,
    )
    trainer = _ReplyTrainer(model, arguments, collate, train_dataset=rows, eval_dataset=validation)
    trainer.prompter = prompter
    trainer.best = Checkpoint.open(out) if (out / MANIFEST).exists() else Checkpoint(out, base)
    trainer.best.figures |= {"recipe": recipe.public(), "training_examples": len(train)}
    trainer.remove_callback(ProgressCallback)
    trainer.add_callback(_Progress)
    log.info("Training on %s examples, on the %s", f"{len(train):,}", device.type)
    with disable_input_dtype_casting(model):  # autocast does it, once
        trainer.train(resume_from_checkpoint=resume_from)
    if trainer.evaluated_at != trainer.state.global_step:
        trainer.evaluate()
    shutil.rmtree(out / PROGRESS)
    return trainer.best


def load_model(base: str, device: torch.device, start: Checkpoint | None, rank: int = 16) -> Any:
    """The base in the device's fast precision, under a float32 adapter that is new or `start`'s."""
    model = AutoModelForCausalLM.from_pretrained(
        model_folder(base),
        dtype=fast_dtype(device),
        use_safetensors=True,
        # On a CPU, the fused attention kernel trains three times slower in bfloat16.
        attn_implementation="eager" if device.type == "cpu" else None,
    ).to(device)
    if start:
        return PeftModel.from_pretrained(model, str(start.folder), is_trainable=True)
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=rank,
        lora_alpha=2 * rank,
        target_modules="all-linear",
        fan_in_fan_out=model.config.model_type == "gpt2",
    )
    return get_peft_model(model, config)


class _ReplyTrainer(Trainer):
    prompter: Prompter
    best: Checkpoint
    evaluated_at = -1

    def compute_loss(self, model: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return reply_nll(model, **inputs).mean()

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Measures each view, and keeps the weights if the views' mean is the best so far."""
        model: Any = self.model
        examples: Any = self.eval_dataset
        nll = nll_by_view(model.eval(), self.prompter, examples)
        self.evaluated_at = self.state.global_step
        self.log({f"validation_{view}": value for view, value in nll.items()})
        best = self.best.figures.get("validation_nll")
        if best is None or sum(nll.values()) < sum(best.values()):
            self.best.figures |= {"validation_nll": nll, "step": self.state.global_step}
            _save(model, self.best)
        return nll


class _Progress(ProgressCallback):
    """The stock progress bar, with its messages on standard error."""

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        shown = {k: v for k, v in logs.items() if k == "loss" or k.startswith("validation")}
        if shown:
            figures = ", ".join(f"{name} {value:.3f}" for name, value in shown.items())
            log.info("step %d: %s", state.global_step, figures)


def _save(model: Any, checkpoint: Checkpoint) -> None:
    """The adapter in float16, at half the size, and with no trace of where the base was cached."""
    weights = {k: v.half().cpu().contiguous() for k, v in get_peft_model_state_dict(model).items()}
    draft = checkpoint.folder / PROGRESS / ADAPTER
    save_file(weights, draft)
    config = model.peft_config["default"].to_dict()
    config |= {"base_model_name_or_path": checkpoint.model, "inference_mode": True}
    config["target_modules"] = sorted({name.split(".")[-1] for name in config["target_modules"]})
    (checkpoint.folder / ADAPTER_CONFIG).write_text(json.dumps(config, indent=2) + "\n")
    draft.replace(checkpoint.folder / ADAPTER)
    checkpoint.save()


def _fingerprint(recipe: Recipe, train: list[Example]) -> str:
    return hashlib.sha256(repr((recipe, train)).encode()).hexdigest()


def _claim(out: Path, fingerprint: str, overwrite: bool) -> str | None:
    """Readies `out` for this run, and gives the saved state to resume from, if there is one."""
    progress = out / PROGRESS
    stamp = progress / "fingerprint"
    if not overwrite and stamp.exists() and stamp.read_text() == fingerprint:
        # The Trainer writes its state file last, so a save that was cut short has none.
        saves = [path.parent for path in progress.glob("checkpoint-*/trainer_state.json")]
        last = max(saves, key=lambda path: int(path.name.split("-")[1]), default=None)
        if last:
            log.info("Resuming from step %s", last.name.split("-")[1])
        return str(last) if last else None
    if not overwrite and (stamp.exists() or (out / ADAPTER).exists()):
        held = "an unfinished run with other data or settings" if stamp.exists() else "a checkpoint"
        raise UserError(f"{out} holds {held}. Give another folder, or add --overwrite.")
    if stamp.exists():
        shutil.rmtree(progress)
    (out / MANIFEST).unlink(missing_ok=True)
    progress.mkdir(parents=True, exist_ok=True)
    stamp.write_text(fingerprint)
    return None
