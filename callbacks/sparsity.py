"""The sparsity ablation: one pass over the frames scores every pattern and every baseline."""

from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from lightning import LightningModule, Trainer

from callbacks.outputs import RunCallback
from depthsuite.batches import Batch, Completion, frame_of, unpadded
from depthsuite.completion.networks.baselines import BASELINES
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.refiner import complete_batch
from depthsuite.drawing.curves import POINTS, point_count
from depthsuite.drawing.plots import pattern_plot
from depthsuite.drawing.style import encode
from depthsuite.errors import InputError
from depthsuite.files.atomic import write_bytes
from depthsuite.metrics import score_images
from depthsuite.runtime.distributed import gather

METRICS = ("rmse", "mae", "rel")


class _Score(NamedTuple):
    frame: str
    pattern: str
    method: str
    values: dict[str, float]


class SparsityAblation(RunCallback):
    """Writes ``sparsity.csv`` and its curves. Each frame's prior is computed once.

    Args:
        patterns: What to score; a number means that many uniform points.
        baselines: Scored on the same points as the model.
        every_n_validations: Also run at every such validation. That reads ground truth, so it needs
            ``--data.validate_on_truth true``; it never decides the checkpoint.
    """

    def __init__(
        self,
        patterns: tuple[int | str, ...] = (50, 200, 500, 2000),
        baselines: tuple[str, ...] = ("linear", "global_affine", "local_fit"),
        every_n_validations: int = 0,
    ) -> None:
        if unknown := set(baselines) - set(BASELINES):
            raise InputError(f"Unknown baselines {sorted(unknown)}. Expected some of: {', '.join(BASELINES)}.")
        self.patterns = [Pattern(f"uniform:{text}" if str(text).isdigit() else str(text)) for text in patterns]
        self.baselines = {name: BASELINES[name]() for name in baselines}
        self.every_n_validations = every_n_validations
        self._validations = 0
        self._scores: list[_Score] = []

    def state_dict(self) -> dict[str, Any]:
        return {"validations": self._validations}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._validations = state_dict["validations"]

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Batch, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._score(pl_module, batch)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        errors = self._report(trainer, pl_module, "sparsity").get("model", {})
        by_count = {count: rmse for pattern, (rmse,) in errors.items() if (count := point_count(pattern))}
        self.log_curve(trainer, POINTS, {float(count): rmse for count, rmse in by_count.items()})

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.sanity_checking:
            self._validations += 1

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Batch, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        if self._due():
            self._score(pl_module, batch)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._due():
            self._report(trainer, pl_module, "val_sparsity")

    def _due(self) -> bool:
        return self.every_n_validations > 0 and self._validations % self.every_n_validations == 0

    def _score(self, module: LightningModule, batch: Batch) -> None:
        if "depth" not in batch:
            raise InputError("The sparsity ablation needs ground truth. Set --data.validate_on_truth true.")
        methods: dict[str, Callable[[Batch], Completion]] = {"model": module}
        methods |= {name: partial(complete_batch, baseline) for name, baseline in self.baselines.items()}
        for index in unpadded(batch):
            frame = frame_of(batch, index)
            if not frame["depth"].any():
                continue
            for pattern in self.patterns:
                frame["sparse"] = pattern.for_frame(frame)
                for method, complete in methods.items():
                    scores = score_images(complete(frame).depth, frame["depth"])
                    values = {metric: float(scores[metric]) for metric in METRICS}
                    self._scores.append(_Score(frame["name"][0], pattern.text, method, values))

    def _report(self, trainer: Trainer, module: LightningModule, name: str) -> dict[str, dict[str, list[float]]]:
        """Save and log the scores so far, and return each method's RMSE by pattern."""
        cells: dict[tuple[str, str], list[dict[str, float]]] = {}
        for score in gather(self._scores, trainer.world_size):
            cells.setdefault((score.pattern, score.method), []).append(score.values)
        self._scores = []
        rows = []
        errors: dict[str, dict[str, list[float]]] = {}
        for (pattern, method), frames in cells.items():
            means = {metric: fmean(values[metric] for values in frames) for metric in METRICS}
            rows.append({"pattern": pattern, "method": method, **means})
            errors.setdefault(method, {})[pattern] = [means["rmse"]]
            logged = {f"{name}/{pattern}/{method}/{metric}": value for metric, value in means.items()}
            module.log_dict(logged, sync_dist=True, reduce_fx="max")  # every rank has the same means
        self.save_table(trainer, name, rows)
        if trainer.is_global_zero and rows:
            path = self.folder / "pictures" / f"{name}.png"
            styles = {method: style for style, method in enumerate(errors)}
            write_bytes(path, encode(pattern_plot(errors, styles, "RMSE (m)"), "png"))
            self.log_pictures(trainer, name, [path])
        return errors
