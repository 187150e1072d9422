"""The sparsity ablation: one pass over the frames scores every pattern and every baseline."""

from typing import Any

from lightning import Trainer

from callbacks.outputs import RunCallback, gather
from depthsuite.batches import Batch, frame_of, originals
from depthsuite.completion.networks.baselines import BASELINES
from depthsuite.completion.patterns import Pattern
from depthsuite.completion.refiner import complete_batch
from depthsuite.drawing.plots import curves
from depthsuite.errors import InputError
from depthsuite.files.images import write_picture
from depthsuite.metrics import score_images

METRICS = ("rmse", "mae", "rel")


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
        self.every_n_validations, self._validations = every_n_validations, 0
        self._scores: list[tuple[str, str, str, list[float]]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"validations": self._validations}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._validations = state_dict["validations"]

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Batch, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._score(pl_module, batch)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._report(trainer, pl_module, "sparsity")

    def on_validation_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._validations += not trainer.sanity_checking

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Batch, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        if self._due():
            self._score(pl_module, batch)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        if self._due():
            self._report(trainer, pl_module, "val_sparsity")

    def _due(self) -> bool:
        return self.every_n_validations > 0 and self._validations % self.every_n_validations == 0

    def _score(self, module: Any, batch: Batch) -> None:
        if "depth" not in batch:
            raise InputError("The sparsity ablation needs ground truth. Set --data.validate_on_truth true.")
        for index in originals(batch):
            frame = frame_of(batch, index)
            for pattern in self.patterns if frame["depth"].any() else ():
                frame["sparse"] = pattern.for_frame(frame)
                for method, refiner in {"model": module.network, **self.baselines}.items():
                    scores = score_images(complete_batch(refiner, frame).depth, frame["depth"])
                    self._scores.append((pattern.text, method, frame["name"][0], [float(scores[m]) for m in METRICS]))

    def _report(self, trainer: Trainer, module: Any, name: str) -> None:
        cells: dict[tuple[str, str], list[list[float]]] = {}
        for pattern, method, _, values in sorted(gather(trainer, self._scores), key=lambda score: score[2]):
            cells.setdefault((pattern, method), []).append(values)
        self._scores, rows = [], []
        for (pattern, method), frames in cells.items():
            means = {
                metric: sum(values) / len(frames)
                for metric, values in zip(METRICS, zip(*frames, strict=True), strict=True)
            }
            rows.append({"pattern": pattern, "method": method, **means})
            module.log_dict({f"{name}/{pattern}/{method}/{metric}": value for metric, value in means.items()})
        self.save_table(trainer, name, rows)
        if trainer.is_global_zero and rows:
            path = self.folder / "pictures" / f"{name}.png"
            write_picture(path, curves(rows, "pattern", "rmse", "method", "RMSE (m)"))
            self.log_pictures(trainer, name, [path])
