"""The ``depthsuite`` command. Nothing heavy is imported until the arguments have been checked."""

import argparse
import re
import sys
from importlib import import_module

from depthsuite import __version__
from depthsuite.errors import InputError
from experiments.configs import recipe_layers, shipped, split_recipes

# These take LightningCLI's arguments.
TRAINER_COMMANDS = {
    "fit": "train a recipe",
    "validate": "compute a checkpoint's validation loss",
    "test": "score a checkpoint or a baseline",
    "predict": "write predictions, or a benchmark's submission",
    "run": "fit, then test the best checkpoint",
    "prepare": "fill the stage-1 cache ahead of time",
}
COMMANDS = ("complete", "layers", "adapt", "score", "demo", "sweep", "report", "dashboard", "export")
# The first word of every flag that a trainer command takes.
TRAINER_FLAGS = (
    *("model", "data", "trainer", "wandb", "config", "print_config", "print_shtab", "help"),
    *("ckpt_path", "run_dir", "save_every", "seed_everything", "test_only"),
)


def main(args: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = sys.argv[1:] if args is None else args
    try:
        if args and args[0] in TRAINER_COMMANDS:
            _run_trainer(args[0], args[1:])
            return 0
        options, flags = _parser().parse_known_args(args)
        if flags and "flags" not in options:
            options.parser.error(f"unrecognized arguments: {' '.join(flags)}")
        options.flags = flags
        return options.run(options) or 0
    except (InputError, OSError) as error:
        # An error from a loader process arrives wrapped in that process's traceback.
        print(f"error: {str(error).rpartition('InputError: ')[2].strip()}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _run_trainer(command: str, args: list[str]) -> None:
    if not args:
        raise InputError(
            f"'{command}' needs --config RECIPE or --ckpt_path FILE. Recipes: {', '.join(shipped('recipes'))}."
        )
    recipes, flags = split_recipes(args)
    for name in recipes:
        recipe_layers(name)
    for flag in flags:
        word = re.match(r"--(\w+)", flag)
        if word and not any(known.startswith(word[1]) for known in TRAINER_FLAGS):
            raise InputError(
                f"'{command}' has no option {word[0]}. Options are like --trainer.max_steps, --model.lr, "
                f"--data.root and --ckpt_path; 'depthsuite {command} --help' lists them."
            )
    from experiments.training.runs import run

    run(command, args)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="depthsuite",
        description="Dense depth from sparse points (StarryGazer), and layered depth through glass (SeeGroup).",
        epilog=f"Recipes for --config: {', '.join(shipped('recipes'))}.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in TRAINER_COMMANDS.items():
        commands.add_parser(name, help=summary)
    for name in COMMANDS:
        module = import_module(f"experiments.commands.{name}")
        summary = str(module.__doc__).splitlines()[0]
        command = commands.add_parser(
            name, help=summary[0].lower() + summary[1:-1], description=module.__doc__, allow_abbrev=False
        )
        command.set_defaults(run=module.run, parser=command)
        module.add_arguments(command)
    return parser
