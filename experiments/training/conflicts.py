"""Settings that contradict each other, a checkpoint or a folder. Each is an error that names the setting."""

import math
from typing import Any

import torch
from torch.optim.lr_scheduler import LambdaLR

from depthsuite.errors import InputError
from depthsuite.records.folder import RunFolder
from depthsuite.records.record import TRAINED_STEPS, Record
from depthsuite.records.settings import SEED, Settings, differences, flatten, is_under
from depthsuite.runtime.classes import constructor_parameters
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.network import Network
from experiments.training.arguments import Arguments
from experiments.training.cli import DepthCLI
from experiments.training.layering import CALLBACKS, class_at
from lightning_modules import Experiment

LENGTHS = ("trainer.max_steps", "trainer.max_epochs")
# A checkpoint's state would overrule a new value of these, or not fit it.
FIXED_BY_A_CHECKPOINT = (SEED, "model.network", "model.lr", "model.encoder_lr", "model.optimizer", "model.scheduler")
MOST_DIFFERENCES_SHOWN = 4


def check_recipe_order(arguments: Arguments) -> None:
    for index, recipe in enumerate(arguments.recipes):
        later = [other.name for other in arguments.recipes[index + 1 :] if not other.is_fragment]
        if recipe.is_fragment and recipe.names("model.network") and later:
            raise InputError(f"{later[0]} would undo the model.network of {recipe.name}. Give {recipe.name} after it.")


def check_network(checkpoint: Checkpoint, requested: Settings) -> None:
    """Refuse to put a checkpoint's network in the place of another that was asked for by name."""
    held = checkpoint.network_class(Network)
    module = class_at(requested, "model")
    if not (isinstance(module, type) and issubclass(module, Experiment)):
        module = Experiment
    if not issubclass(held, module.network_type):
        raise InputError(
            f"{checkpoint.path} holds {held.__name__}, which {module.__name__} does not take. "
            "Give a checkpoint of the recipe's method."
        )
    asked = class_at(requested, "model.network")
    if not isinstance(asked, type) or asked is module.default_parts.get("network"):
        return
    if not (issubclass(asked, held) or issubclass(held, asked)):
        raise InputError(
            f"model.network is {asked.__name__}, but {checkpoint.path} holds {held.__name__}. To score "
            f"{asked.__name__}, leave that checkpoint and its --run_dir out; to score the checkpoint, "
            f"name neither a baseline nor another network."
        )


def check_optimisation(cli: DepthCLI, checkpoint: Checkpoint) -> None:
    """Refuse a new value for a setting that resuming would silently put back."""
    changed = differences(checkpoint.header.config, cli.plain_config)
    fixed = {key: values for key, values in changed.items() if is_under(key, FIXED_BY_A_CHECKPOINT)}
    fixed.pop("model.network.recompute", None)  # it changes the memory alone
    if raised := [key for key in LENGTHS if key in changed]:
        _check_schedule_stretches(cli, raised[0])
    if fixed:
        raise InputError(
            f"{checkpoint.path} was trained with other settings: {_listed(fixed)}. Give the same ones to resume it, "
            f"or start a new training from its weights with --model.weights {checkpoint.path}."
        )


def check_continuation(cli: DepthCLI, folder: RunFolder, found: Record | None) -> bool:
    """Refuse to train in a folder that holds anything but this same run. It may be given more steps.

    Returns:
        Whether the run there is finished, and no more steps are asked for.
    """
    finished = found is not None and found.finished
    if found and finished and not found.trains:
        raise InputError(f"{folder.path} holds the record of a '{found.command}'. Choose another --run_dir.")
    if not finished and folder.chosen_checkpoint() is None:
        return False  # there is nothing to lose
    changed = changed_settings(cli, folder)
    if not finished:
        changed = {key: values for key, values in changed.items() if not is_under(key, [CALLBACKS])}
    longer = [key for key in LENGTHS if key in changed and _length(changed[key][1]) > _length(changed[key][0])]
    refuse_changes({key: values for key, values in changed.items() if key not in longer}, folder)
    if longer:
        check_has_checkpoint(folder, found)
        _check_schedule_stretches(cli, longer[0])
    return finished and not longer


def check_has_checkpoint(folder: RunFolder, found: Record | None) -> None:
    if found and TRAINED_STEPS in found.scores and folder.chosen_checkpoint() is None:
        raise InputError(
            f"{folder.path} holds a trained run, but no checkpoints/best.ckpt or last.ckpt. If its checkpoint is "
            "elsewhere, as a stock Trainer's is, name that with --ckpt_path and leave out --run_dir."
        )


def changed_settings(cli: DepthCLI, folder: RunFolder) -> dict[str, tuple[Any, Any]]:
    """Each setting's value in the folder and in ``cli``, where they differ."""
    saved = folder.read_config()
    if not saved:
        raise InputError(f"{folder.path} holds a run without its config.yaml. Choose another --run_dir.")
    changed = differences(cli.resolve_other(flatten(saved)), cli.plain_config)
    if {str(count) for count in changed.get("trainer.devices", ())} == {"auto", str(max(torch.cuda.device_count(), 1))}:
        del changed["trainer.devices"]  # two names for the same number
    return changed


def refuse_changes(changed: dict[str, tuple[Any, Any]], folder: RunFolder) -> None:
    if changed:
        raise InputError(
            f"{folder.path} holds a run with other settings: {_listed(changed)}. Choose another folder, or give "
            "the same settings. Only the number of steps may be raised."
        )


def _check_schedule_stretches(cli: DepthCLI, key: str) -> None:
    """A scheduler such as ``OneCycleLR`` saves its length, and fails past it."""
    scheduler = class_at(flatten(cli.plain_config), "model.scheduler")
    if (
        isinstance(scheduler, type)
        and "total_steps" in constructor_parameters(scheduler)
        and not issubclass(scheduler, LambdaLR)
    ):
        raise InputError(
            f"{key} can't be raised, since {scheduler.__name__} keeps the length that it started with. "
            "To train further, start a new run from the checkpoint with --model.weights."
        )


def _length(limit: int | None) -> float:
    return math.inf if limit is None or limit < 0 else limit


def _listed(changed: dict[str, tuple[Any, Any]]) -> str:
    shown = list(changed.items())[:MOST_DIFFERENCES_SHOWN]
    return "; ".join(f"{key} is {there} there and {here} here" for key, (there, here) in shown)
