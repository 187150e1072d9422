"""Running a command over a folder: one bad file stops nothing, and a rerun skips what is done."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from depthsuite.captures.pairing import RECEIPTS, record_of
from depthsuite.errors import InputError
from depthsuite.files.atomic import write_text
from depthsuite.runtime.digests import file_stamps, files_digest, fingerprint
from depthsuite.runtime.memory import explaining_memory
from depthsuite.runtime.progress import progress
from depthsuite.runtime.threads import map_on_helpers

# While one frame is in the model, the next is decoded and the last is written.
FRAMES_IN_FLIGHT = 3
MEMORY_ADVICE = "Close other programs, try --precision bfloat16 or --device cpu, or give a smaller photo."
_BEING_WRITTEN = "being written"


@dataclass(frozen=True)
class Job:
    """The work for one photo. ``outputs`` maps each product's role to its path."""

    name: str
    inputs: list[Path]
    outputs: dict[str, Path]


class OutputFolder:
    """A folder that remembers, in ``.done/``, which of its files we wrote and from what."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def is_done(self, job: Job, settings: object) -> bool:
        """Whether the job's inputs, its outputs and ``settings`` are as they were when it finished."""
        receipt = self._receipt(job)
        complete = all(path.exists() for path in (receipt, *job.inputs, *job.outputs.values()))
        return complete and receipt.read_text() == _state(job, settings)

    def mark_done(self, job: Job, settings: object) -> None:
        write_text(self._receipt(job), _state(job, settings))

    @contextmanager
    def writing(self, paths: Collection[Path]) -> Iterator[None]:
        """Refuse to replace a file that we did not write or that was changed since, and record what is written."""
        for path in paths:
            record = self._record(path)
            if path.exists() and not (record.exists() and record.read_text() in (_BEING_WRITTEN, files_digest([path]))):
                raise InputError(
                    f"{path} would be overwritten, and it is not as this command wrote it. Choose another --out, "
                    "or delete it."
                )
        for path in paths:  # so that a killed run's files are still known as ours
            write_text(self._record(path), _BEING_WRITTEN)
        try:
            yield
        finally:
            for path in paths:
                if path.exists():
                    write_text(self._record(path), files_digest([path]))
                else:
                    self._record(path).unlink()

    def _receipt(self, job: Job) -> Path:
        return self.folder / RECEIPTS / fingerprint(job.name)

    def _record(self, path: Path) -> Path:
        return record_of(path, self.folder)


def run_jobs(
    names: Sequence[str],
    plan: Callable[[str], Job],
    work: Callable[[Job], None],
    out: Path,
    settings: object,
    survey: Callable[[list[Job]], None] | None = None,
    redo: bool = False,
) -> int:
    """Plan and do each job, and return the exit status.

    Args:
        survey: Sees all jobs before the first is done, if any is left to do. It may refuse them all.
        redo: Do even those that are done.
    """
    folder = OutputFolder(out)
    jobs = _plan_all(names, plan)
    pending = [job for job in jobs if redo or not folder.is_done(job, settings)]
    if pending and survey:
        survey(jobs)

    def attempt(job: Job) -> str:
        try:
            with folder.writing(job.outputs.values()), explaining_memory(MEMORY_ADVICE):
                work(job)
            folder.mark_done(job, settings)
        except (InputError, FileNotFoundError) as error:
            _report(job.name, error)
            return "failed"
        return "written"

    outcomes = Counter({"written": 0, "already done": len(jobs) - len(pending), "failed": len(names) - len(jobs)})
    with closing(map_on_helpers(attempt, pending, FRAMES_IN_FLIGHT)) as attempts:
        outcomes.update(progress(attempts, "Photos", len(pending)))
    print(f"{', '.join(f'{count} {outcome}' for outcome, count in outcomes.items() if count)}. Results are in {out}")
    return int(outcomes["failed"] > 0)


def _plan_all(names: Sequence[str], plan: Callable[[str], Job]) -> list[Job]:
    """The jobs that can be planned, and that would overwrite neither an input nor another's result."""
    planned = []
    for name in names:
        try:
            planned.append(plan(name))
        except InputError as error:
            _report(name, error)
    owners = {path.resolve(): "an input" for path in {path for job in planned for path in job.inputs}}
    jobs = []
    for job in planned:
        outputs = [path.resolve() for path in job.outputs.values()]
        if taken := [path for path in outputs if path in owners]:
            _report(job.name, f"{taken[0]} is {owners[taken[0]]} and would be overwritten. Rename one, or move it.")
        else:
            owners |= dict.fromkeys(outputs, f"a result of '{job.name}'")
            jobs.append(job)
    return jobs


def _state(job: Job, settings: object) -> str:
    return fingerprint(settings, file_stamps([*job.inputs, *job.outputs.values()]))


def _report(name: str, error: object) -> None:
    print(f"error: {name}: {error}", file=sys.stderr)
