"""W&B, offline unless the user has logged in."""

import netrc
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlparse

from depthsuite.errors import InputError
from depthsuite.runtime.digests import fingerprint


@dataclass
class Wandb:
    """Where a run appears in W&B.

    Args:
        mode: ``auto`` follows WANDB_MODE, and else is online only after ``wandb login``.
    """

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str = "depthsuite"
    entity: str | None = None


def logged_in() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urlparse(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    try:
        return host in netrc.netrc(os.environ.get("NETRC")).hosts
    except (OSError, netrc.NetrcParseError):
        return False


def wandb_logger(settings: Wandb, folder: Path, config: dict[str, Any]) -> Any:
    """A ``WandbLogger`` for the run in ``folder``, or None when W&B is disabled."""
    mode: str = settings.mode
    if mode == "auto":
        mode = os.environ.get("WANDB_MODE") or ("online" if logged_in() else "offline")
    if mode == "disabled":
        return None
    if mode == "online" and not logged_in():
        raise InputError("W&B's online mode needs a login. Run 'wandb login', or use --wandb.mode offline.")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", str(mode != "online").lower())
    from lightning.pytorch.loggers import WandbLogger

    return WandbLogger(
        name=folder.name,
        save_dir=folder.resolve(),
        # A resumed run continues its curves. A sweep agent hands out ids of its own.
        id=os.environ.get("WANDB_RUN_ID") or fingerprint(str(folder.resolve()), config)[:12],
        project=settings.project,
        entity=settings.entity,
        group=config["study"],
        job_type=config["variant"],
        mode=mode,
        resume="allow" if mode == "online" else None,
        config=config,
    )
