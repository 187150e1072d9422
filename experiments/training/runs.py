"""The trainer commands: from a plan to a finished run."""

import logging
import sys
import warnings
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from lightning import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.model_helpers import is_overridden

from callbacks import RunRecord
from callbacks.outputs import wandb_loggers
from datamodules import DataModule
from depthsuite.errors import InputError
from depthsuite.interfaces import as_data_source
from depthsuite.records.folder import RunFolder, read_results
from depthsuite.records.inputs import input_digests
from depthsuite.records.record import TRAINED_STEPS, TRAINING_COMMANDS, Record
from depthsuite.runtime.digests import files_digest
from depthsuite.runtime.locks import in_use, locked
from depthsuite.runtime.memory import explaining_memory
from depthsuite.weights.sources import locate_weights, open_weights
from experiments.terminal import print_record
from experiments.training.arguments import Arguments
from experiments.training.resolver import Plan, resolve
from lightning_modules import Experiment, StoredLoss
from lightning_modules.restoring import raise_not_stored

# A killed run's loader processes hold its folder's lock for up to five seconds more.
LOCK_WAIT_SECONDS = 6
MEMORY_ADVICE = (
    "Lower --data.batch_size, and raise --trainer.accumulate_grad_batches to keep the effective batch; or shrink "
    "--data.crop. SeeGroup trains in far less with --model.network.recompute true. Outside training, lower "
    "--data.eval_batch_size or --data.stage1_batch_size."
)

# Lightning's advice, where it can't apply to a run of ours.
_NOT_APPLICABLE = (
    "Found .* module.s. in eval mode",  # frozen parts, and weights that were just loaded
    "You're resuming from a checkpoint that ended",  # our sampler goes on from the step
    "Using `DistributedSampler`",  # its padding is marked, and left out of the scores
    "Experiment logs directory",  # each start logs to a new version
    "The number of training batches",  # steps are logged by their global number
    ".*LeafSpec",  # between Lightning and PyTorch
)


def run(command: str, arguments: Arguments, report: bool = True) -> Path:
    """Run a trainer command, and return the folder of its record."""
    quieten_lightning()
    plan = resolve(command, arguments)
    if plan.is_done and plan.found:
        if command == "run" and not plan.found.tested:  # a finished ``fit`` keeps its record as it is
            return run("test", Arguments().then({"run_dir": str(plan.folder.path)}), report)
        _say(f"{plan.folder.path} already holds this run, finished.")
        folder = plan.folder
    else:
        folder = _execute(plan)
    if report and _is_first_rank():
        print_record(folder.read_record())
        print(f"Saved in {folder.path}")
    if plan.is_done and (changed := changed_inputs(plan, plan.found, plan.cli.build_data())):
        raise InputError(f"These scores are out of date: {describe_inputs(changed)} changed. Use another --run_dir.")
    return folder.path


def quieten_lightning() -> None:
    warnings.filterwarnings("ignore", "|".join(_NOT_APPLICABLE))
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)


def changed_inputs(plan: Plan, record: Record | None, data: LightningDataModule) -> list[str]:
    """What ``record``'s run read that is different now."""
    if record is None or not record.inputs:
        return []
    start = plan.cli.config.model.get("init_args.weights")
    given = plan.weights.path if plan.weights else None
    if start and record.finished:  # a training that is still going on no longer needs the file
        given = locate_weights(start)
    digest = files_digest([given]) if given else None
    return record.changed_inputs(input_digests(record.command, plan.cli.plain_config, as_data_source(data), digest))


def describe_inputs(names: list[str]) -> str:
    words = {"code": "your own code", "weights": "the given weights"}
    return " and ".join(words.get(name, f"the {name.replace('_', ' ')}") for name in names)


def _execute(plan: Plan) -> RunFolder:
    """Returns the folder that the first rank chose."""
    cli = plan.cli
    data = cli.build_data()
    module = cli.build_module(resuming=plan.resume_from is not None)
    if plan.weights:
        module.load_weights(plan.weights)
    _check_command(cli.command, module)
    for note in plan.notes:
        _say(note)
    if plan.resume_from and (changed := changed_inputs(plan, plan.found, data)):
        _say(f"warning: {describe_inputs(changed)} changed since {plan.folder.path} last ran.")
    trainer = cli.build_trainer(plan.folder.path)
    if trainer.strategy.root_device.type == "cpu":  # the model needs the cores
        warnings.filterwarnings("ignore", ".*does not have many workers")
    with _holding(plan), explaining_memory(MEMORY_ADVICE):
        try:
            _run_stages(plan, trainer, module, data)
        except MisconfigurationException as error:
            raise InputError(str(error)) from error
        folder = _record_folder(plan, trainer)
        for logger in wandb_loggers(trainer):
            logger.experiment.summary.update(read_results(folder.path))
            logger.experiment.finish()
    return folder


def _holding(plan: Plan) -> AbstractContextManager:
    """The first rank holds the folder for all of them."""
    with ExitStack() as stack:
        if _is_first_rank():
            stack.enter_context(locked(plan.folder.path, "run", LOCK_WAIT_SECONDS))
            if plan.folder.read_record() != plan.found:  # another run has come and gone since the plan was made
                raise in_use(plan.folder.path, "run")
        return stack.pop_all()


def _run_stages(plan: Plan, trainer: Trainer, module: Experiment, data: LightningDataModule) -> None:
    command = plan.cli.command
    if command == "validate":
        trainer.validate(module, datamodule=data, verbose=False)
    elif command == "predict":
        trainer.predict(module, datamodule=data, return_predictions=False)
    elif command == "test" or not _is_trainable(module):
        trainer.test(module, datamodule=data, verbose=False)
    else:
        if isinstance(data, DataModule) and command == "run":
            data.also_prepare = ("test",)
        # Early stopping may have ended it before ``max_steps``, so only the record can say that it is trained.
        awaits_test = plan.found and not plan.found.finished and TRAINED_STEPS in plan.found.scores
        if not awaits_test or plan.folder.read_config().get("trainer") != plan.cli.plain_config["trainer"]:
            trainer.fit(module, datamodule=data, ckpt_path=plan.resume_from, weights_only=True)
        if command == "run":
            _load_chosen(plan, trainer, module)
            trainer.test(module, datamodule=data, verbose=False)


def _check_command(command: str, module: Experiment) -> None:
    network = type(module.network).__name__
    trainable = _is_trainable(module)
    if command == "fit" and not trainable:
        raise InputError(f"{network} has nothing to train. Use 'test'.")
    if command not in TRAINING_COMMANDS and trainable and module.weights_origin.is_blank:
        raise InputError(f"No weights ship for {network}. Train it with 'fit', and give --ckpt_path.")
    if command not in ("test", "predict") and isinstance(module.criterion, StoredLoss):
        raise_not_stored("criterion", module.criterion.name)
    if command in ("run", "test") and not is_overridden("test_step", module, LightningModule):
        raise InputError(
            f"{type(module).__name__} has no test_step. Use 'fit', or derive it from StarryGazer or SeeGroup."
        )


def _is_trainable(module: Experiment) -> bool:
    return any(value.requires_grad for name, value in module.named_parameters() if not name.startswith("criterion."))


def _load_chosen(plan: Plan, trainer: Trainer, module: Experiment) -> None:
    """The best checkpoint: by the user's own ``ModelCheckpoint``, if there is one that watches a value."""
    own = [callback for callback in trainer.checkpoint_callbacks if isinstance(callback, ModelCheckpoint)]
    watched = [callback.best_model_path for callback in own if callback.monitor and callback.best_model_path]
    if chosen := watched[0] if watched else _record_folder(plan, trainer).chosen_checkpoint():
        module.load_weights(open_weights(chosen))


def _record_folder(plan: Plan, trainer: Trainer) -> RunFolder:
    """Each rank names a new folder differently, so once a stage has run, the first rank's counts."""
    if not trainer.state.finished:
        return plan.folder
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    return RunFolder(next(callback.folder for callback in callbacks if isinstance(callback, RunRecord)))


def _is_first_rank() -> bool:
    """By the launcher's variables, so it is known before there is a Trainer."""
    return rank_zero_only.rank == 0  # type: ignore[attr-defined]


def _say(message: str) -> None:
    if _is_first_rank():
        print(message, file=sys.stderr if message.startswith("warning:") else sys.stdout)
