"""One spelling for the number of devices, so that two configs that mean the same are equal."""

import re
from collections.abc import Mapping
from typing import Any


def with_device_number(config: Mapping[str, Any]) -> dict[str, Any]:
    """``config`` with a ``trainer.devices`` of ``"2"`` as ``2``.

    The Trainer also takes text, such as ``auto``, so a flag's value stays text. Stored configs may hold it too.
    """
    trainer = config.get("trainer")
    if isinstance(trainer, Mapping) and re.fullmatch(r"-?\d+", str(trainer.get("devices"))):
        return {**config, "trainer": {**trainer, "devices": int(trainer["devices"])}}
    return dict(config)
