"""The schema of ``results.json``: one flat mapping, such as ``{"test/rmse": 0.17}``, with depth in metres."""

import math
from dataclasses import dataclass, field
from typing import Any

from depthsuite.migration import FORMAT

Results = dict[str, Any]

# The key of each single field of a ``Record``, and the prefix of each of its mappings.
_KEYS = {
    "command": "run/command",
    "finished": "run/finished",
    "study": "run/study",
    "variant": "run/variant",
    "seed": "run/seed",
    "prior": "run/prior",
    "weights_file": "weights/file",
    "weights_step": "weights/step",
    "weights_digest": "weights/digest",
    "weights_training": "weights/training",
    "version": "code/version",
    "commit": "code/commit",
}
_PREFIXES = {"protocol": "protocol/", "inputs": "inputs/"}

TRAINING_COMMANDS = ("fit", "run")
TRAINED_STEPS = "train/steps"  # the score that is set once training has ended


@dataclass
class Record:
    """One training or one evaluation. A field is None where it does not apply.

    Attributes:
        command: ``fit``, ``run``, ``validate``, ``test`` or ``predict``.
        finished: Once it is True, the record never changes.
        study: The table that the run belongs to.
        variant: Its row there.
        seed: Of the training.
        weights_file: The file that was evaluated; relative to the run's folder, if it lies inside.
        weights_step: How many steps those weights were trained for.
        weights_digest: A hash of their values.
        weights_training: A hash of how they were trained, which leaves out the seed.
        version: Of depthsuite.
        commit: The same, where it was installed from git.
        protocol: Everything that must match for two scores to be compared.
        inputs: Hashes of what the run read: its frames, prior, given weights, and the user's own code.
        scores: The logged values, such as ``test/rmse``.
    """

    command: str
    finished: bool = False
    study: str | None = None
    variant: str | None = None
    seed: int | None = None
    prior: str | None = None
    weights_file: str | None = None
    weights_step: int | None = None
    weights_digest: str | None = None
    weights_training: str | None = None
    version: str | None = None
    commit: str | None = None
    protocol: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    scores: dict[str, float | None] = field(default_factory=dict)

    @property
    def trains(self) -> bool:
        return self.command in TRAINING_COMMANDS

    @property
    def tested(self) -> bool:
        return self.finished and any(name.startswith("test/") for name in self.scores)

    def changed_inputs(self, now: dict[str, str]) -> list[str]:
        """The names of the inputs that are no longer those that the run read."""
        return [name for name, digest in self.inputs.items() if now.get(name, digest) != digest]

    def flat(self) -> Results:
        """JSON has no NaN, so a score that is not finite becomes null."""
        results: Results = {name: _finite(score) for name, score in self.scores.items()}
        results |= {key: getattr(self, name) for name, key in _KEYS.items()}
        for name, prefix in _PREFIXES.items():
            results |= {prefix + key: value for key, value in getattr(self, name).items()}
        return {"format": FORMAT, **dict(sorted(results.items()))}

    @classmethod
    def from_flat(cls, results: Results) -> "Record":
        rest = {key: value for key, value in results.items() if key != "format"}
        fields = {name: rest.pop(key, None) for name, key in _KEYS.items()}
        for name, prefix in _PREFIXES.items():
            fields[name] = {key.removeprefix(prefix): rest.pop(key) for key in list(rest) if key.startswith(prefix)}
        return cls(**fields, scores=rest)


def _finite(score: float | None) -> float | None:
    return score if score is not None and math.isfinite(score) else None
