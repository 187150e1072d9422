"""The ``depthsuite`` command. Nothing heavy is imported until the arguments have been checked."""

import argparse
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from depthsuite import __version__
from depthsuite.errors import InputError
from depthsuite.runtime.allocator import keep_freed_memory
from experiments.configs import shipped
from experiments.training.arguments import Arguments

# These take LightningCLI's arguments.
TRAINER_COMMANDS = {
    "fit": "train a recipe",
    "validate": "compute a checkpoint's validation loss",
    "test": "score a checkpoint or a baseline",
    "predict": "write predictions, or a benchmark's submission",
    "run": "fit, then test the best checkpoint",
    "prepare": "fill the stage-1 cache ahead of time",
}
COMMANDS = ("complete", "layers", "adapt", "score", "demo", "sweep", "report", "dashboard", "export", "cache")
TRACEBACK_SWITCH = "DEPTHSUITE_TRACEBACK"


def main(args: list[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = sys.argv[1:] if args is None else args
    _search_working_folder()
    keep_freed_memory()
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
        if os.environ.get(TRACEBACK_SWITCH):
            raise
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _search_working_folder() -> None:
    """Let ``lab.Mine`` find lab.py here. Our own packages come first, so that a callbacks.py can't shadow ours."""
    for folder in (Path(__file__).parents[1], Path.cwd()):
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _run_trainer(command: str, args: list[str]) -> None:
    if not args:
        raise InputError(
            f"'{command}' needs --config RECIPE or --ckpt_path FILE. Recipes: {', '.join(shipped('recipes'))}."
        )
    arguments = Arguments.parse(args)
    from experiments.training import preparing, runs

    if command == "prepare":
        runs.quieten_lightning()
        preparing.prepare(arguments)
    else:
        runs.run(command, arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="depthsuite",
        description="Dense depth from sparse points (StarryGazer), and layered depth through glass (SeeGroup).",
        epilog=f"Recipes for --config: {', '.join(shipped('recipes'))}. "
        f"{TRACEBACK_SWITCH}=1 shows where an error came from.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in TRAINER_COMMANDS.items():
        commands.add_parser(name, help=summary)
    for name in COMMANDS:
        module = import_module(f"experiments.commands.{name}")
        sentence = str(module.__doc__).splitlines()[0]
        summary = sentence[0].lower() + sentence[1:].removesuffix(".")
        command = commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False)
        command.set_defaults(run=module.run, parser=command)
        module.add_arguments(command)
    return parser
