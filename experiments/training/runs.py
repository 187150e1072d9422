"""The trainer commands: from arguments to a finished run."""

import json
import logging
import warnings
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from callbacks.outputs import wandb_loggers
from callbacks.record import last_checkpoint
from depthsuite.errors import InputError
from depthsuite.records.results import read_results
from depthsuite.runtime.cache import cache_folder
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.sources import DEFAULT_WEIGHTS, open_weights
from experiments.configs import as_flags, recipe_layers, split_recipes
from experiments.terminal import print_results
from experiments.training.cli import DepthCLI, plain_errors

_METHODS = {
    "GuidedRefiner": "StarryGazer",
    "PlainRefiner": "StarryGazer",
    "SeeGroupNetwork": "SeeGroup",
    "CompactDepth": "CompactPriorModule",
}

# Advice that does not apply: totals are already reduced, and loaders are sized on purpose.
_NOISE = (
    "LightningCLI's args parameter|It is recommended to use `self.log|.*does not have many workers"
    "|Checkpoint directory .* exists|The number of training batches|.*LeafSpec|Found .* module.s. in eval mode"
    "|You're resuming from a checkpoint that ended|Trying to infer the `batch_size`|Using `DistributedSampler`"
    "|The `srun` command is available|Experiment logs directory|`ModelCheckpoint.monitor='val/loss'.` could not find"
)


def run(command: str, args: list[str], report: bool = True) -> Path:
    """Run a trainer command, and return the run's folder."""
    cli = configure(command, args)
    trainer, model, data = cli.trainer, cli.model, cli.datamodule
    trainable = any(value.requires_grad for value in model.parameters())
    if command == "prepare":
        for stage in ("fit", "test") if trainable and not cli.config.test_only else ("test",):
            data.setup(stage)
        print(f"The cache in {cache_folder('').parent} is ready.")
        return cli.folder
    if command == "fit" and not trainable:
        raise InputError(f"{type(model.network).__name__} has nothing to train. Use 'test'.")
    try:
        if command in ("fit", "run") and trainable:
            trainer.fit(model, datamodule=data, ckpt_path=cli.config.ckpt_path, weights_only=True)
        if command == "run":
            _load_best(trainer, model)
        if command in ("run", "test", "validate"):
            evaluate = trainer.validate if command == "validate" else trainer.test
            evaluate(model, datamodule=data, verbose=False)
        if command == "predict":
            trainer.predict(model, datamodule=data, return_predictions=False)
    except MisconfigurationException as error:
        raise InputError(str(error)) from error
    if trainer.is_global_zero:
        results = read_results(cli.folder) if (cli.folder / "results.json").exists() else {}
        for logger in wandb_loggers(trainer):
            logger.experiment.summary.update(results)
            logger.experiment.finish()
        if report:
            tested = "protocol/data" in results
            print_results({k: v for k, v in results.items() if not (tested and k.startswith(("train/", "val")))})
            print(f"Saved in {cli.folder}")
    return cli.folder


def configure(command: str, args: list[str], build: bool = True, quiet: bool = False) -> DepthCLI:
    """Layer a checkpoint's config, then the recipes, then the flags: the later wins."""
    warnings.filterwarnings("ignore", _NOISE)
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    recipes, flags = split_recipes(args)
    layers = [layer for name in recipes for layer in recipe_layers(name)]
    label = Path(recipes[-1].replace("/", "-") if recipes else "checkpoint").stem[-40:].lstrip(".-")
    training = command in ("fit", "run")
    weights = _checkpoint_named(flags, layers)
    if weights:
        checkpoint = open_weights(weights)
        saved = json.loads(checkpoint.header.get("config", "{}"))
        if training and checkpoint.path.suffix != ".ckpt":
            raise InputError(f"{weights} has no optimiser state to resume. To start from it, use --model.weights.")
        if not saved and not layers:
            raise InputError(f"{weights} holds weights but no config. Add --config RECIPE.")
        _check_method(checkpoint, layers)
        network = {"class_path": checkpoint.header.get("network"), "init_args": checkpoint.header.get("settings")}
        layers = [saved if training else _for_evaluation(saved), *layers]
        flags = [*as_flags({"model.network": network, "model.weights": "null" if training else weights}), *flags]
        flags += [f"--ckpt_path={weights}"]
    arguments = [*(f"--config={json.dumps(layer)}" for layer in layers if layer), *flags]
    with plain_errors():
        if not weights and command in ("test", "validate", "predict"):
            default = _default_weights(DepthCLI(command, arguments, label, build=False).settings)
            if default:
                if not quiet:
                    print(f"No checkpoint was named, so this uses the weights '{default}'.")
                return configure(command, [*args, f"--ckpt_path={default}"], build)
        return DepthCLI(command, arguments, label, build)


def _check_method(checkpoint: Checkpoint, layers: list[dict[str, Any]]) -> None:
    """Refuse one method's weights for another's recipe, which the parser would report obscurely."""
    held = checkpoint.header.get("network", "")
    models = [layer["model"].get("class_path") for layer in layers if isinstance(layer.get("model"), dict)]
    wanted = next((name.rpartition(".")[2] for name in reversed(models) if isinstance(name, str)), None)
    if wanted in _METHODS.values() and _METHODS.get(held, wanted) != wanted:
        raise InputError(
            f"{checkpoint.path} holds {held}, for {_METHODS[held]}; the recipe is for {wanted}. "
            "Give a checkpoint of the recipe's method."
        )


def _checkpoint_named(flags: list[str], layers: list[dict[str, Any]]) -> str | None:
    """The checkpoint asked for, or else the last one in the run's folder."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    for key in ("ckpt_path", "run_dir"):
        parser.add_argument(f"--{key}", default=next((layer[key] for layer in reversed(layers) if key in layer), None))
    given, _ = parser.parse_known_args(flags)
    last = last_checkpoint(Path(given.run_dir)) if given.run_dir else None
    return given.ckpt_path or (str(last) if last and last.exists() else None)


def _for_evaluation(saved: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's config, less the machine and the W&B account that trained it."""
    if not saved:
        return {}
    wandb = {key: value for key, value in saved["wandb"].items() if key != "entity" and value != "online"}
    trainer = {key: saved["trainer"][key] for key in ("callbacks", "default_root_dir")}
    return {**saved, "trainer": trainer, "wandb": wandb}


def _default_weights(settings: dict[str, Any]) -> str | None:
    model = settings["model"]["init_args"]
    network = model.get("network", {}).get("class_path")
    if not network or model.get("weights") or ".baselines." in network:
        return None
    name = network.rpartition(".")[2]
    if name not in DEFAULT_WEIGHTS:
        raise InputError(f"No weights ship for {name}. Train it with 'fit', and give --ckpt_path.")
    return DEFAULT_WEIGHTS[name]


def _load_best(trainer: Trainer, model: Any) -> None:
    best = getattr(trainer.checkpoint_callback, "best_model_path", "")
    if best:
        open_weights(best).load_into(model.network)
