"""The `pcmi-train` command. Models are imported late, so that help and mistakes answer at once."""

import random
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path

from chatbot.checkpoint import SHIPPED, Checkpoint
from chatbot.console import DEVICES, Parser, emit, run, subcommand
from chatbot.saved import GALLERY, dump_chat, read_turns
from chatbot.scores import VIEWS
from chatbot.settings import number
from retrieval.errors import UserError
from training.examples import SPLITS, read_examples, read_split, write_splits, written_examples
from training.gallery import gallery_turns
from training.recipe import Recipe
from training.topical_chat import SOURCES, read_folder


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="pcmi-train", description="Make and measure checkpoints for pcmi-chat.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    sub = subcommand(commands, data)
    sub.add_argument(
        "folder", nargs="?", type=Path, metavar="TOPICAL_CHAT", help="a clone of Topical-Chat"
    )
    sub.add_argument("--out", type=Path, required=True, metavar="DIR")
    sub.add_argument(
        "--examples",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="your own, as JSON Lines",
    )
    sub.add_argument(
        "--written", action="store_true", help="add the project's model-written examples"
    )
    sub.add_argument("--repeat", type=int, default=1, metavar="N", help="those two, in training")
    sub.add_argument("--rule", choices=("clean", "paper"), default="clean")
    sub.add_argument(
        "--sources", nargs="+", choices=SOURCES, help="of facts (the TILs at hand, else wiki)"
    )
    sub.add_argument("--fact-table", type=Path, metavar="FILE", help="entity and fact, with tabs")
    sub.add_argument(
        "--guarded", action="store_true", help="drop mined replies that a guard would reject"
    )
    sub.add_argument(
        "--most", type=int, metavar="N", help="mined examples to keep, drawn at random"
    )
    sub.add_argument("--overwrite", action="store_true")

    sub = subcommand(commands, fit)
    sub.add_argument("data", type=Path, metavar="DATA", help="what `pcmi-train data` wrote")
    sub.add_argument("--out", type=Path, required=True, metavar="DIR")
    sub.add_argument("--from", dest="start_from", metavar="DIR", help="a checkpoint to go on from")
    for field in fields(Recipe):
        if field.default is not None:
            option = f"--{field.name.replace('_', '-')}"
            sub.add_argument(
                option, type=type(field.default), default=field.default, help="(%(default)s)"
            )
    sub.add_argument("--overwrite", action="store_true")
    sub.add_argument("--device", choices=DEVICES, default="auto")

    sub = subcommand(commands, calibrate)
    sub.add_argument("data", type=Path, metavar="DATA")
    sub.add_argument("--checkpoint", type=Path, required=True, metavar="DIR")
    sub.add_argument("--turns", type=int, default=100, metavar="N", help="(%(default)s)")
    sub.add_argument("--device", choices=DEVICES, default="auto")

    sub = subcommand(commands, nll)
    sub.add_argument("data", type=Path, metavar="DATA")
    sub.add_argument("--checkpoint", type=Path, default=SHIPPED, metavar="DIR")
    sub.add_argument("--split", choices=SPLITS, default="validation")
    sub.add_argument("--views", nargs="+", choices=VIEWS, default=VIEWS)
    sub.add_argument("--device", choices=DEVICES, default="auto")

    subcommand(commands, gallery).add_argument(
        "turns", type=Path, metavar="TURNS", help="from `pcmi-chat reply`"
    )
    subcommand(commands, ranker).add_argument("folder", type=Path, metavar="TOPICAL_CHAT")
    subcommand(commands, intent)
    return run(parser, argv)


def data(a: Namespace) -> None:
    """Gather (history, fact, reply) examples, and split them by entity."""
    if not (a.folder or a.examples or a.written):
        raise UserError("no data. Give a Topical-Chat folder, --examples FILE or --written.")
    if not a.overwrite and any((a.out / f"{split}.jsonl").exists() for split in SPLITS):
        raise UserError(f"{a.out} holds examples. Give another folder, or add --overwrite.")
    examples = [example for path in a.examples for example in read_examples(path)]
    examples += written_examples() if a.written else []
    repeats = int(number(a.repeat, "--repeat", 1, 100)) - 1
    examples += [example for example in examples if example.split == "train"] * repeats
    if a.folder:
        from training.mining import RULES, guarded, mine

        mined = mine(*read_folder(a.folder, a.sources, a.fact_table), RULES[a.rule])
        mined = guarded(mined) if a.guarded else mined
        most = len(mined) if a.most is None else number(a.most, "--most", 0, 10**9)
        examples += mined if most >= len(mined) else random.Random(0).sample(mined, int(most))
    for split, members in write_splits(examples, a.out).items():
        with_fact = sum(example.fact is not None for example in members)
        emit({"split": split, "with_fact": with_fact, "no_fact": len(members) - with_fact})


def fit(a: Namespace) -> None:
    """Train one LoRA adapter for all four views. Run it again to resume."""
    recipe = Recipe(**{field.name: getattr(a, field.name) for field in fields(Recipe)})
    from training.fit import fit

    emit(fit(a.data, a.out, recipe, a.device, a.overwrite).figures)


def calibrate(a: Namespace) -> None:
    """Sample validation turns, and store the quartiles of pcmi_h in the checkpoint."""
    turns = int(number(a.turns, "--turns", 1, 10**6))
    from chatbot.bot import Chatbot
    from training.calibrate import calibrate

    bot = Chatbot(a.checkpoint, device=a.device)
    calibrate(bot, a.data, turns)
    emit({mode: asdict(pair) for mode, pair in bot.checkpoint.thresholds.items()})


def nll(a: Namespace) -> None:
    """Measure a checkpoint's loss on a whole split, in nats a reply token."""
    checkpoint, examples = Checkpoint.open(a.checkpoint), read_split(a.data, a.split)
    from chatbot.device import choose_device
    from chatbot.prompts import Prompter
    from training.fit import load_model
    from training.loss import nll_by_view

    model = (
        load_model(checkpoint.model, choose_device(a.device), checkpoint).eval().merge_and_unload()
    )
    emit(nll_by_view(model, Prompter(checkpoint.model), examples, a.views))


def gallery(a: Namespace) -> None:
    """Rewrite the page's gallery in assets/ from sampled turns."""
    GALLERY.write_text(dump_chat(gallery_turns(read_turns(a.turns))), encoding="utf-8")


def ranker(a: Namespace) -> None:
    """Refit the network in assets/ that ranks facts, and measure its recall."""
    from training.ranker import fit_ranker

    emit(fit_ranker(a.folder))


def intent(a: Namespace) -> None:
    """Refit the classifier in assets/ that decides when to tell no fact."""
    from training.intent import fit_intent

    emit(fit_intent())
