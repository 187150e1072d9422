"""A run in W&B, from its start to its end. Trouble with the server costs a bounded wait, and never the run."""

import os
import re
import secrets
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch.distributed
from lightning import Trainer
from lightning.fabric.loggers.logger import rank_zero_experiment
from lightning.pytorch.loggers import WandbLogger

from callbacks.outputs import wandb_loggers
from depthsuite.errors import TERMINATED, InputError
from depthsuite.files.atomic import write_text
from experiments.training.tracking import Wandb, choose_mode, client_settings
from experiments.training.wandb_names import run_name, short_label

ID_FILE = "wandb_id.txt"
ID_BYTES = 6
# In seconds, unless the user has set them. By itself, wandb waits for ever at a run's end.
TIMEOUTS = {"init_timeout": 30.0, "finish_timeout": 60.0}
FIRST_RANK_WAIT = timedelta(seconds=TIMEOUTS["finish_timeout"] + 15)


def wandb_logger(settings: Wandb, folder: Path, command: str, config: dict[str, Any]) -> "FolderLogger | None":
    """The logger of the run in ``folder``, or None when W&B is disabled. Nothing is written until it is used."""
    mode = choose_mode(settings.mode)
    if mode == "disabled":
        return None
    client = client_settings()
    import wandb

    try:
        wandb.Settings(project=settings.project)
    except wandb.errors.UsageError as error:
        raise InputError(f"wandb.project: {error}") from error
    options = {name: seconds for name, seconds in TIMEOUTS.items() if name not in client.model_fields_set}
    return FolderLogger(
        folder.resolve(),
        name=run_name(command, config, folder.name),
        project=settings.project,
        entity=settings.entity,
        group=short_label(config["study"]),
        job_type=short_label(config["variant"]),
        mode=mode,
        config=config,
        settings=options | {"finish_timeout_raises": True, "silent": client.silent or mode == "offline"},
    )


class FolderLogger(WandbLogger):
    """Continues the W&B run whose id is in ``folder``, and logs offline if the server will not start it."""

    def __init__(self, folder: Path, **arguments: Any) -> None:
        super().__init__(save_dir=folder, **arguments)
        self._wandb_init.pop("anonymous", None)  # Lightning passes it, and wandb warns that it has no effect
        self._id_file = folder / ID_FILE
        self._has_started = False

    @property
    @rank_zero_experiment
    def experiment(self) -> Any:
        if not self._has_started:
            self._has_started = True
            self._start()
        return super().experiment

    def log_table(self, key: str, *args: Any, **kwargs: Any) -> None:
        """Unlike anything else that is logged, a table waits for the server, and fails with it."""
        import wandb

        try:
            super().log_table(key, *args, **kwargs)
        except wandb.Error as error:
            _warn(f"W&B did not take {key}, so it is only in the run's folder: {error}")

    def _start(self) -> None:
        import wandb

        given = os.environ.get("WANDB_RUN_ID")  # a sweep's agent hands out its own
        kept = self._kept_id()
        ids = [given or kept or secrets.token_hex(ID_BYTES)]
        if kept and not given:  # the id of a run that was deleted in W&B is refused for ever
            ids.append(secrets.token_hex(ID_BYTES))
        if self._wandb_init["mode"] == "online":
            for run_id in ids:
                try:
                    self._open(run_id)
                    return
                except (wandb.Error, TimeoutError) as error:
                    _warn(f"W&B did not start the run {run_id}: {error}")
                    wandb.teardown(exit_code=1)  # or its process would go on trying, and hold the id
            _warn(f"This run logs offline. To upload it later: wandb sync {_quoted(self._id_file.parent / 'wandb')}")
        self._wandb_init["mode"] = "offline"
        self._open(ids[0])

    def _open(self, run_id: str) -> None:
        self._wandb_init["id"] = run_id
        write_text(self._id_file, f"{super().experiment.id}\n")

    def _kept_id(self) -> str | None:
        """None if the folder has no id, or a damaged one."""
        if not self._id_file.exists():
            return None
        text = self._id_file.read_text(errors="replace").strip()
        return text if re.fullmatch(r"[\w.-]+", text, re.ASCII) else None


@contextmanager
def finishing_wandb(trainer: Trainer) -> Iterator[None]:
    """End the Trainer's W&B runs with the block's own status, so that only a finished run is shown as one."""
    status = 1
    try:
        yield
        status = 0
    except SystemExit as stop:
        status = TERMINATED if stop.code == TERMINATED else 1
        raise
    finally:
        for logger in wandb_loggers(trainer):
            _finish(logger, status)
        if status == TERMINATED and any(isinstance(logger, WandbLogger) for logger in trainer.loggers):
            _wait_for_first_rank()


def _finish(logger: WandbLogger, status: int) -> None:
    run = logger._experiment  # the public property would start a run that never began
    if run is None:
        return
    try:
        run.finish(exit_code=status)
    except TimeoutError:
        logs = _quoted(Path(run.dir).parent)
        _warn(f"W&B did not take all of this run in time. To upload it later: wandb sync --include-online {logs}")


def _wait_for_first_rank() -> None:
    """Lightning kills every rank once one has exited with an error, which would cut the upload short."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        with suppress(RuntimeError):  # a rank is gone or late, and the checkpoint is saved already
            torch.distributed.barrier(async_op=True).wait(FIRST_RANK_WAIT)


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
