"""Score another method's saved predictions under a recipe's protocol.

It makes a run folder like any other, so the method can stand in a report's table.
"""

from argparse import ArgumentParser, Namespace

from experiments.commands.options import accept_flags, existing, positive
from experiments.training.arguments import Arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", type=existing, help="a folder of depth maps, named as the frames")
    parser.add_argument("--config", required=True, help="the recipe whose data and protocol to use")
    parser.add_argument("--name", help="the method's name in tables (default: the folder's)")
    parser.add_argument("--scale", type=positive, help="steps per metre in 16-bit files (default: the data set's)")
    accept_flags(parser, "--data.root DIR")


def run(options: Namespace) -> None:
    settings = {
        "model": "SavedPredictions",
        "model.folder": str(options.predictions.resolve()),
        "model.scale": options.scale,
        "data.prior": None,
        "data.segmenter": None,
        "variant": options.name or options.predictions.resolve().name,
    }
    arguments = Arguments.parse(options.flags).after(settings, options.config)
    from experiments.training import runs

    runs.run("test", arguments)
