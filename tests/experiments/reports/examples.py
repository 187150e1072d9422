"""Run folders written by hand."""

from pathlib import Path

import numpy as np

from depthsuite.drawing.gallery import GALLERY_FILE, pack, write_gallery
from depthsuite.files.atomic import write_text
from depthsuite.files.tables import csv_text
from depthsuite.records.folder import RunFolder
from depthsuite.records.record import Record
from experiments.reports.summary import summarise
from experiments.reports.tables import tables_of

HOSTILE = "=</script><img src=x>&_%|$x$"


def fake_run(folder, variant, errors=(1, 2), seed=0, scores=None, config=None, finished=True, study="s", **protocol):
    """``errors`` is each frame's RMSE."""
    folder = RunFolder(Path(folder))
    record = Record("run", finished, study, variant, seed)
    if finished:
        record.protocol = {"data": "NYU", "points": "uniform:500", **protocol}
        record.scores = {"test/rmse": float(np.mean(errors)), "test/frames": len(errors), **(scores or {})}
        frames = [{"frame": f"f{index}", "rmse": error} for index, error in enumerate(errors)]
        write_text(folder.path / "frames.csv", csv_text(frames))
    folder.write_record(record)
    folder.write_config({"seed_everything": seed, **(config or {})})
    return folder.path


def add_gallery(folder, offsets, size=(24, 32), layers=1, with_truth=True):
    """Each frame's prediction is a slope, like its truth, but farther by its offset."""
    truth = np.broadcast_to(np.linspace(2, 8, size[1], dtype=np.float32), (layers, *size))
    photo = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    frames = [pack(f"f{i}", photo, truth + offset, truth if with_truth else None) for i, offset in enumerate(offsets)]
    write_gallery(folder / GALLERY_FILE, frames)


def tables(*folders, metrics=None):
    """The tables of the one study below ``folders``, by kind."""
    (summary,) = summarise(list(map(Path, folders)), metrics, None)
    return {table.kind: table for table in tables_of(summary)}


def texts(table):
    return {row.name: [cell.text for cell in row.cells] for row in table.rows}
