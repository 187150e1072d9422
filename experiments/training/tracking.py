"""Whether a run goes to W&B: offline unless the user has logged in. wandb itself is asked, and sends nothing."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from depthsuite.errors import InputError

if TYPE_CHECKING:
    from wandb import Settings

Mode = Literal["online", "offline", "disabled"]


@dataclass
class Wandb:
    """Where a run appears in W&B.

    Args:
        mode: ``auto`` follows WANDB_MODE and ``wandb offline``, and else is online only after ``wandb login``.
    """

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str = "depthsuite"
    entity: str | None = None


def client_settings() -> "Settings":
    """What wandb makes of its settings files and its WANDB_ variables."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    from wandb.errors import UsageError
    from wandb.sdk import wandb_setup

    try:
        return wandb_setup.singleton().settings  # unlike wandb.setup(), this starts no process
    except (UsageError, ValueError) as error:
        raise InputError(f"wandb refuses one of its WANDB_ variables. Correct or unset it.\n{error}") from error


def logged_in() -> bool:
    """Whether wandb holds credentials for the server that it is set to use."""
    host = client_settings().base_url
    from wandb.errors import AuthenticationError
    from wandb.sdk.lib import wbauth

    # wandb.login() would contact the server, rewrite the settings files, and say no after ``wandb offline``.
    try:
        return (
            wbauth.authenticate_session(host=host, source="depthsuite", prompt=False, update_session=False) is not None
        )
    except AuthenticationError as error:
        raise InputError(f"wandb can't use its credentials: {error} Correct them, or remove them.") from error


def choose_mode(asked: str) -> Mode:
    """The mode for ``--wandb.mode asked``."""
    variable = os.environ.get("WANDB_MODE")
    if asked == "auto" and variable in ("online", "disabled"):
        asked = variable
    configured = client_settings().mode if asked == "auto" else asked
    if configured == "disabled":
        return "disabled"
    if configured in ("offline", "dryrun"):
        return "offline"
    if logged_in():
        return "online"
    if asked == "online":
        raise InputError("W&B's online mode needs a login. Run 'wandb login', or use --wandb.mode offline.")
    return "offline"
