"""Looking at finished runs."""

import csv
from pathlib import Path

import torch

from depthsuite.records.folder import read_results
from depthsuite.weights.checkpoints import read_tensors
from experiments.training.arguments import Arguments
from experiments.training.resolver import resolve

METHODS = ["starrygazer", "seegroup"]


def same_weights(first, second):
    first, second = read_tensors(first), read_tensors(second)
    return all(torch.equal(first[name], second[name]) for name in first)


def results(folder):
    return read_results(Path(folder))


def scores(folder):
    return {key: value for key, value in results(folder).items() if key.startswith("test/")}


def contents(folder):
    """Every file's bytes, outside ``evaluations``."""
    paths = [path for path in Path(folder).rglob("[!.]*") if path.is_file() and "evaluations" not in path.parts]
    return {path: path.read_bytes() for path in paths}


def plan(command, *args):
    return resolve(command, Arguments.parse([str(arg) for arg in args]))


def config(command, *args):
    return plan(command, *args).cli.plain_config


def reported(folder):
    """The name and the number of seeds of each row in a folder's report."""
    rows = csv.DictReader(Path(folder, "report/report.csv").read_text().splitlines())
    return list(dict.fromkeys((row["variant"], row["seeds"]) for row in rows if row["source"] == "measured"))
