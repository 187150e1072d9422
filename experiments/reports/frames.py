"""The frames that a column group's runs kept pictures of."""

from contextlib import ExitStack

from depthsuite.drawing.comparisons import Compared
from depthsuite.drawing.gallery import GALLERY_FILE, Gallery
from experiments.reports.runs import Run
from experiments.reports.summary import ColumnGroup

_FALLBACK_METRICS = ("rmse", "layer_all/quads/all", "count_error")


class PicturedFrames:
    """Each method is shown by its first seed that has a gallery.

    Attributes:
        names: The frames that all of those have.
        metric: What frames are ranked by: the table's first metric that is recorded for each frame.
        scores: Of those seeds, by method and frame, in the table's unit.
    """

    def __init__(self, group: ColumnGroup, open_files: ExitStack) -> None:
        self.group = group
        runs: dict[str, Run] = {}
        for method, entry in group.entries.items():
            if run := next((run for run in entry.runs if (run.folder / GALLERY_FILE).exists()), None):
                runs[method] = run
        self._galleries = {
            method: open_files.enter_context(Gallery(run.folder / GALLERY_FILE)) for method, run in runs.items()
        }
        kept = [set(gallery.names) for gallery in self._galleries.values()]
        self.names = sorted(set.intersection(*kept)) if kept else []
        candidates = (*group.metrics, *_FALLBACK_METRICS)
        self.metric = next((key for key in candidates if all(key in run.frames for run in runs.values())), "")
        self.scores = {method: self._scores_of(run) for method, run in runs.items()}

    @property
    def methods(self) -> list[str]:
        return list(self._galleries)

    def load(self, name: str, methods: list[str]) -> Compared:
        first = self._galleries[methods[0]]
        photo = first.photo(name)
        truth = first.depth(name, "truth", len(photo)) if first.has_truth(name) else None
        predictions = {method: self._galleries[method].depth(name, "prediction", len(photo)) for method in methods}
        return Compared(name, photo, truth, predictions)

    def _scores_of(self, run: Run) -> dict[str, float]:
        if not self.metric:
            return {}
        values = run.frames.numbers(self.metric) * self.group.metric(self.metric).factor
        return dict(zip(run.frames.texts("frame"), values.tolist(), strict=True))
