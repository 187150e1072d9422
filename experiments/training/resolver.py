"""From arguments, a checkpoint and a run's folder to the one config that a command runs."""

from dataclasses import dataclass, field
from pathlib import Path

from depthsuite.errors import InputError
from depthsuite.records.folder import RunFolder, new_folder
from depthsuite.records.record import TRAINING_COMMANDS, Record
from depthsuite.records.settings import Settings, flatten, is_under
from depthsuite.runtime.classes import constructor_parameters
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.network import Network
from depthsuite.weights.sources import open_weights
from experiments.training import conflicts, stored
from experiments.training.arguments import Arguments, Layer
from experiments.training.cli import DepthCLI
from experiments.training.layering import class_at, merge, with_defaults

LONGEST_LABEL = 40


@dataclass(frozen=True)
class Plan:
    """What a command will do. Making one writes nothing.

    Attributes:
        folder: Where its record goes.
        found: The record that is already there.
        weights: What an evaluation loads.
        resume_from: The checkpoint that a training goes on from.
        is_done: The folder already holds this very training, finished.
        notes: What the user should know about choices that were made for them.
    """

    cli: DepthCLI
    folder: RunFolder
    found: Record | None = None
    weights: Checkpoint | None = None
    resume_from: Path | None = None
    is_done: bool = False
    notes: list[str] = field(default_factory=list)


def resolve(command: str, arguments: Arguments) -> Plan:
    conflicts.check_recipe_order(arguments)
    run_dir = arguments.path("run_dir")
    if run_dir and not run_dir.exists() and not (arguments.value("model") or arguments.value("ckpt_path")):
        raise InputError(f"There is no run in {run_dir}. Check the path, or add --config RECIPE to start one there.")
    if command in (*TRAINING_COMMANDS, "prepare"):
        return _plan_training(command, arguments)
    return _plan_evaluation(command, arguments)


def _plan_training(command: str, arguments: Arguments) -> Plan:
    given_dir = arguments.path("run_dir")
    folder = RunFolder(given_dir) if given_dir else None
    ckpt_path = arguments.value("ckpt_path")
    if ckpt_path:
        return _plan_resuming_a_file(command, arguments, open_weights(ckpt_path), folder)
    saved = folder.read_config() if folder else {}
    layers = [*arguments.recipe_layers, arguments.flags]
    if _only_fragments(arguments):  # otherwise the arguments say it all, and are compared with the folder's
        layers.insert(0, _layer(flatten(saved)))
    cli = DepthCLI(command, merge(layers), arguments.queries)
    if folder is None:
        return Plan(cli, _new_folder(cli, arguments))
    found = folder.read_record()
    is_done = conflicts.check_continuation(cli, folder, found)
    resume_from = folder.last_checkpoint if folder.last_checkpoint.exists() else None
    return Plan(cli, folder, found, resume_from=resume_from, is_done=is_done)


def _plan_resuming_a_file(command: str, arguments: Arguments, checkpoint: Checkpoint, folder: RunFolder | None) -> Plan:
    if checkpoint.path.suffix != ".ckpt" or checkpoint.header.network is None:
        raise InputError(f"{checkpoint.path} has no optimiser state to resume. To start from it, use --model.weights.")
    conflicts.check_network(checkpoint, merge([*arguments.recipe_layers, arguments.flags]))
    is_folders_own = folder is not None and checkpoint.path.resolve().is_relative_to(folder.path.resolve())
    notes = []
    if folder and is_folders_own:
        own = flatten(folder.read_config())
    else:
        own = stored.stored_trainer(checkpoint) | stored.stored_labels(checkpoint) | stored.stored_module(checkpoint)
        own |= {} if _names_data(arguments) else stored.stored_data(checkpoint)
        if left_out := stored.foreign_callbacks(checkpoint):
            notes.append(f"A checkpoint can't bring {', '.join(left_out)}. To keep them, add --trainer.callbacks.")
    layers = [_layer(own), *arguments.recipe_layers, _layer(stored.stored_prior(checkpoint)), arguments.flags]
    cli = DepthCLI(command, merge(layers), arguments.queries)
    conflicts.check_optimisation(cli, checkpoint)
    if folder is None:
        return Plan(cli, _new_folder(cli, arguments), resume_from=checkpoint.path, notes=notes)
    found = folder.read_record()
    is_done = conflicts.check_continuation(cli, folder, found)
    if folder.last_checkpoint.exists() and not is_folders_own:  # the same command again, as after a requeue
        return Plan(cli, folder, found, resume_from=folder.last_checkpoint, is_done=is_done)
    return Plan(cli, folder, found, resume_from=checkpoint.path, is_done=is_done, notes=notes)


def _plan_evaluation(command: str, arguments: Arguments) -> Plan:
    given_dir = arguments.path("run_dir")
    run = RunFolder(given_dir) if given_dir else None
    found = run.read_record() if run else None
    source = arguments.value("ckpt_path") or (run and _weights_of(run, found))
    if not source and run and found and found.weights_file and _only_fragments(arguments):
        raise InputError(
            f"{run.path} holds an evaluation of {found.weights_file}, and no weights of its own. "
            "Name the weights with --ckpt_path, and the data with --config."
        )
    notes: list[str] = []
    weights = open_weights(source) if source else None
    if weights:
        settings = _with_checkpoint(arguments, weights, notes)
    else:
        saved = flatten(run.read_config()) if run and _only_fragments(arguments) else {}
        layers = [_layer(saved), *arguments.recipe_layers]
        if not arguments.queries:
            weights = _default_weights(merge([*layers, arguments.flags]), notes)
        if weights:
            layers.append(_layer(stored.stored_network(weights)))
        settings = merge([*layers, arguments.flags])
    cli = DepthCLI(command, settings, arguments.queries)
    if run is None:
        return Plan(cli, _new_folder(cli, arguments), weights=weights, notes=notes)
    if run.is_free_for(command):
        return Plan(cli, run, found, weights, notes=notes)
    return Plan(cli, run.new_evaluation(command), weights=weights, notes=notes)


def _weights_of(run: RunFolder, found: Record | None) -> Path | None:
    """The weights that a folder stands for: those that it trained."""
    if trained := run.chosen_checkpoint():
        return trained
    conflicts.check_has_checkpoint(run, found)
    if found and found.trains and not found.finished:
        raise InputError(f"{run.path} has no checkpoint yet. Finish its training: depthsuite fit --run_dir {run.path}")
    return None


def _with_checkpoint(arguments: Arguments, checkpoint: Checkpoint, notes: list[str]) -> Settings:
    """A checkpoint brings its module, network and prior; its data only when no argument names any."""
    requested = merge([*arguments.recipe_layers, arguments.flags])
    if dict(arguments.flags).get("model.weights"):
        raise InputError("model.weights and ckpt_path both name the weights to evaluate. Keep one.")
    conflicts.check_network(checkpoint, requested)
    own_data = {} if _names_data(arguments) else stored.stored_data(checkpoint)
    if not own_data and not _names_data(arguments):
        raise InputError(f"{checkpoint.path} holds weights but names no data. Add --config RECIPE.")
    module = stored.stored_module(checkpoint)
    for key in ("model", "model.network"):
        asked, held = class_at(requested, key), class_at(module, key)
        if asked and held and issubclass(asked, held):  # a subclass, such as one that also averages a mirror image
            module[key] = requested[key]
    fragments = [layer for recipe in arguments.recipes if recipe.is_fragment for layer in recipe.layers]
    before = merge([_layer(stored.stored_labels(checkpoint) | own_data), *arguments.recipe_layers])
    before.pop("model.weights", None)
    takes_prior = "prior" in constructor_parameters(class_at(own_data | requested, "data"))
    prior = stored.stored_prior(checkpoint) if takes_prior else {}
    overrides = [
        [(key, value) for key, value in layer if is_under(key, ("model", "data.prior"))] for layer in fragments
    ]
    settings = merge([_layer(before), _layer(module | prior), *overrides, arguments.flags])
    if prior and settings["data.prior"] == prior["data.prior"] != before.get("data.prior"):
        notes.append(f"The prior is {prior['data.prior']}, which {checkpoint.path.name} was trained with.")
    return settings


def _default_weights(settings: Settings, notes: list[str]) -> Checkpoint | None:
    network = class_at(with_defaults(settings), "model.network")
    is_network = isinstance(network, type) and issubclass(network, Network)
    if settings.get("model.weights") or not is_network or not network.default_weights:
        return None
    notes.append(f"No checkpoint was named, so this uses the weights '{network.default_weights}'.")
    return open_weights(network.default_weights)


def _new_folder(cli: DepthCLI, arguments: Arguments) -> RunFolder:
    name = arguments.recipes[-1].name.replace("/", "-") if arguments.recipes else "checkpoint"
    label = Path(name).stem[-LONGEST_LABEL:].lstrip(".-")
    return RunFolder(new_folder(cli.config.trainer.default_root_dir or "", f"{label}-{cli.command}"))


def _only_fragments(arguments: Arguments) -> bool:
    return all(recipe.is_fragment for recipe in arguments.recipes)


def _names_data(arguments: Arguments) -> bool:
    return arguments.value("data") is not None


def _layer(settings: Settings) -> Layer:
    return list(settings.items())
