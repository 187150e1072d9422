"""Running a command over a folder: one bad file stops nothing, and a rerun skips what is done."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from depthsuite.captures.pairing import files_by_name
from depthsuite.errors import InputError
from depthsuite.files.atomic import write_text
from depthsuite.files.images import PHOTO_SUFFIXES
from depthsuite.runtime.digests import file_stamps, fingerprint
from depthsuite.runtime.progress import progress
from depthsuite.runtime.threads import map_on_helpers

# While one frame is in the model, the next is decoded and the last is written.
FRAMES_IN_FLIGHT = 3


@dataclass(frozen=True)
class Job:
    """The work for one photo. ``outputs`` maps each product's role to its path."""

    name: str
    inputs: list[Path]
    outputs: dict[str, Path]


def find_photos(folder: Path, skip: Sequence[Path]) -> dict[str, list[Path]]:
    photos = files_by_name(folder, PHOTO_SUFFIXES, skip)
    if not photos:
        raise InputError(f"{folder} holds no photos; expected {', '.join(sorted(PHOTO_SUFFIXES))} files.")
    return photos


def run_jobs(
    names: Sequence[str], plan: Callable[[str], Job], work: Callable[[Job], None], out: Path, settings: object
) -> int:
    """Plan and do each job, and return the exit status.

    A job is done if its inputs, its outputs and ``settings`` are as they were when it finished.
    """

    def attempt(name: str) -> str:
        receipt = out / ".done" / fingerprint(name)
        try:
            job = plan(name)

            def state() -> str:
                return fingerprint(settings, file_stamps([*job.inputs, *job.outputs.values()]))

            if all(path.exists() for path in (receipt, *job.outputs.values())) and receipt.read_text() == state():
                return "already done"
            work(job)
            write_text(receipt, state())
        except (InputError, FileNotFoundError) as error:
            print(f"error: {name}: {error}", file=sys.stderr)
            return "failed"
        return "written"

    with closing(map_on_helpers(attempt, names, FRAMES_IN_FLIGHT)) as attempts:
        outcomes = Counter(progress(attempts, "Photos", len(names)))
    print(f"{', '.join(f'{count} {outcome}' for outcome, count in outcomes.items())}. Results are in {out}")
    return int("failed" in outcomes)
