"""Keeps a run's record: its config, versions and results."""

import platform
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer

from callbacks.outputs import RunCallback, data_source
from depthsuite import __version__
from depthsuite.batches import Split, unpadded
from depthsuite.files.atomic import write_json
from depthsuite.interfaces import Method, WeightsOrigin
from depthsuite.records.folder import RunFolder
from depthsuite.records.inputs import input_digests
from depthsuite.records.record import TRAINED_STEPS, Record
from depthsuite.records.settings import SEED, experiment_digest
from depthsuite.runtime.code import our_commit
from depthsuite.runtime.device_number import with_device_number
from depthsuite.runtime.digests import files_digest, fingerprint
from depthsuite.runtime.distributed import gather
from depthsuite.runtime.specs import describe, is_spec
from depthsuite.weights.checkpoints import HEADER_KEY
from depthsuite.weights.tensors import weights_digest

_PACKAGES = ("torch", "lightning", "torchmetrics", "timm", "transformers", "numpy", "albumentations")
_SCORED_FIELDS = ("depth", "sparse", "layers", "tuples")
_SEED_LIMIT = 2**32  # PyTorch's own random seeds are larger, and Lightning can't set one again


class RunRecord(RunCallback):
    """Writes ``config.yaml``, ``versions.json`` and ``results.json``, which ``depthsuite report`` reads.

    A training and the first test after it share a record. Any other evaluation in a folder that has a record
    gets its own, under ``evaluations/``. Training again keeps the finished record under ``earlier/``.

    Args:
        study: The table that the run belongs to.
        variant: Its row there; by default, the folder's name.
        config: The run's whole config; by default, the settings of the module and the data module.
        command: From the command line, where ``run`` is finished only once it has tested.
    """

    chooses_folder = True

    def __init__(
        self,
        study: str | None = None,
        variant: str | None = None,
        config: dict[str, Any] | None = None,
        command: str | None = None,
    ) -> None:
        self.study = study
        self.variant = variant
        self.command = command
        self._given_config = config
        self._config: dict[str, Any] = {}
        self._record = Record(command or "fit")
        self._scored_frames: list[str] = []
        self._test_may_join = command == "run"

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        super().setup(trainer, pl_module, stage)
        self._config = self._given_config or self._describe_run(trainer, pl_module)
        if trainer.is_global_zero:
            self._open(trainer, pl_module, stage)
        self._folder = trainer.strategy.broadcast(self._folder)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint.setdefault(HEADER_KEY, {})["config"] = self._config

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "validate":
            self._finish_evaluation(trainer, pl_module, "val")
        elif not trainer.sanity_checking:
            self._save(trainer)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._record.scores[TRAINED_STEPS] = trainer.global_step
        self._record.finished = self._record.command == "fit"
        self._test_may_join = self.command != "fit"
        self._save(trainer)

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._scored_frames = []

    def on_test_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        if isinstance(pl_module, Method) and not data_source(trainer).is_benchmark:
            maps = [batch[field].cpu().numpy() for field in _SCORED_FIELDS if field in batch]
            self._scored_frames += [fingerprint(*(values[index] for values in maps)) for index in unpadded(batch)]

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        frames = sorted(gather(self._scored_frames, trainer.world_size))
        self._finish_evaluation(trainer, pl_module, "test", {"content": fingerprint(frames)[:12]} if frames else {})

    def on_predict_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish_evaluation(trainer, pl_module, "predict")

    def _open(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        """Choose the folder, and start the record of ``stage`` in it or go on with the one there."""
        folder = RunFolder(self._folder)
        existing = folder.read_record()
        if stage == "test" and existing and self._test_may_join:
            self._test_may_join = False
            inputs = input_digests("test", {}, data_source(trainer), None)
            self._record = replace(existing, command="run", inputs=existing.inputs | inputs)
            return
        # The command line's ``fit`` may be asked to go on with a ``run``, which is then still to be tested.
        resumes = stage == "fit" and existing is not None and self.command is not None
        command = self.command or str(getattr(stage, "value", stage))
        if resumes and existing and not existing.finished and existing.command == "run":
            command = "run"
        self._record = self._new_record(trainer, module, command)
        if resumes and existing:
            self._record.scores = _still_true(existing.scores)
            self._record.inputs = existing.inputs | self._record.inputs
        if existing and stage == "fit" and existing.finished:
            folder.set_record_aside()
        elif stage != "fit" and not folder.is_free_for(command):
            folder = folder.new_evaluation(command)
            self._folder = folder.path
        folder.write_record(self._record)
        folder.write_config(self._config)
        write_json(folder.path / "versions.json", _versions(trainer.strategy.root_device))

    def _new_record(self, trainer: Trainer, module: LightningModule, command: str) -> Record:
        data = data_source(trainer)
        prior = describe(data.stage1_models()[0])
        given = _origin(module).file
        return Record(
            command=command,
            study=self.study,
            variant=self.variant,
            seed=_seed_of(self._config),
            prior=prior["class_path"] if is_spec(prior) else prior,
            version=__version__,
            commit=our_commit(),
            inputs=input_digests(command, self._config, data, files_digest([given]) if given else None),
        )

    def _describe_run(self, trainer: Trainer, module: LightningModule) -> dict[str, Any]:
        names = ("max_steps", "max_epochs", "precision", "accumulate_grad_batches", "gradient_clip_val", "num_nodes")
        settings = {name: getattr(trainer, name) for name in names} | {"devices": trainer.num_devices}
        data = trainer.datamodule  # type: ignore[attr-defined]
        seed = torch.initial_seed() if torch.initial_seed() < _SEED_LIMIT else False
        return describe({SEED: seed, "model": module, "data": data, "trainer": settings})

    def _finish_evaluation(
        self, trainer: Trainer, module: LightningModule, split: Split, measured_protocol: dict[str, str] | None = None
    ) -> None:
        if not trainer.is_global_zero:
            return
        record = self._record
        origin = _origin(module)
        record.protocol = _protocol(trainer, split) | (measured_protocol or {})
        if state := module.state_dict():
            record.weights_digest = weights_digest(state)
            record.weights_step = origin.step
        if origin.file:
            record.weights_file = _relative(origin.file, self.folder)
        if not record.trains:
            record.seed = _seed_of(origin.config) if origin.config.get(SEED) is not None else record.seed
            record.weights_training = _training_digest(origin, record.weights_digest)
        record.finished = True
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        if trainer.is_global_zero:
            logged = {name: float(value) for name, value in trainer.callback_metrics.items()}
            self._record.scores |= logged
            RunFolder(self.folder).write_record(self._record)


def _origin(module: LightningModule) -> WeightsOrigin:
    return module.weights_origin if isinstance(module, Method) else WeightsOrigin()


def _seed_of(config: dict[str, Any]) -> int | None:
    """An unseeded run has the one that PyTorch drew for itself."""
    seed = config.get(SEED)
    return torch.initial_seed() if seed is False else seed


def _still_true(scores: dict[str, float | None]) -> dict[str, float | None]:
    """The scores that a training keeps as it goes on: its latest losses, but no test's."""
    return {
        name: value for name, value in scores.items() if name.startswith(("train/", "val")) and name != TRAINED_STEPS
    }


def _protocol(trainer: Trainer, split: Split) -> dict[str, Any]:
    protocol = data_source(trainer).protocol(split)
    if not protocol:  # a loader that says nothing about its frames
        data = trainer.datamodule  # type: ignore[attr-defined]
        protocol = {"data": type(data).__name__ if data else "DataLoader"}
    limits = {"val": trainer.limit_val_batches, "test": trainer.limit_test_batches}
    limit = limits.get(split, trainer.limit_predict_batches)
    if not (isinstance(limit, float) and limit == 1):
        protocol["batches"] = limit
    return protocol


def _training_digest(origin: WeightsOrigin, of_weights: str | None) -> str | None:
    """The same for checkpoints of one name whose runs differ in the seed alone; else that of the weights."""
    if origin.file and "trainer" in origin.config:
        return fingerprint(experiment_digest(with_device_number(origin.config)), origin.file.name)
    return of_weights


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _versions(device: torch.device) -> dict[str, str]:
    versions = {"depthsuite": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in _PACKAGES}
    return versions | {"device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type}
