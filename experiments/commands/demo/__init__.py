"""Run both methods on rendered scenes and one real photo, in a few minutes."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from experiments.commands.options import accept_flags
from experiments.training.arguments import Arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("runs"), help="where the demo's folder goes (default: runs)")
    accept_flags(parser, "--trainer.max_steps 10")


def run(options: Namespace) -> None:
    arguments = Arguments.parse(options.flags)
    from experiments.commands.demo.work import run_demo

    run_demo(options.out, arguments)
