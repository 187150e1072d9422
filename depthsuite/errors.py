"""How things end early: the one error that means "your input, not our bug", and pre-emption."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from depthsuite.files.kinds import foreign_kind

TERMINATED = 128 + signal.SIGTERM  # the exit status of a run that was asked to stop, and can resume


class InputError(ValueError):
    """Says what was expected, what came and what to do. The command line prints it bare."""


@contextmanager
def reading(path: str | PathLike[str], expected: str, *errors: type[Exception]) -> Iterator[None]:
    """Report a decoder's failure as an ``InputError`` that names the file.

    Args:
        errors: What this decoder raises for a bad file, besides ``OSError``, ``ValueError`` and ``EOFError``.
            Anything else is a bug, and is left to surface as one.
    """
    bad_file: tuple[type[Exception], ...] = (OSError, ValueError, EOFError, *errors)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Expected {expected}; check the path.") from error
    except bad_file as error:
        if kind := foreign_kind(Path(path)):
            raise InputError(
                f"Could not read {path}: it seems to be {kind}; expected {expected}. Convert it, or correct its suffix."
            ) from error
        cause = (str(error).splitlines() or [type(error).__name__])[0][:200]
        raise InputError(
            f"Could not read {path} as {expected} ({cause}). Convert it if it is of another kind, or replace it "
            "with an intact copy."
        ) from error
