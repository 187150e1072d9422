"""Which methods and frames the figures show."""

import difflib
import math
from dataclasses import dataclass, field

import numpy as np

from depthsuite.errors import InputError

MOST_METHODS = 8  # as many as there are colours
MOST_FRAMES = 6  # as many as can be made out across a page


@dataclass(frozen=True)
class FigureChoices:
    """The frames are those named, else those on which two methods differ most, else a random draw.

    Attributes:
        methods: By default, the table's first ``MOST_METHODS``.
        count: How many frames to take, where they are not named.
        seed: Of the random draw.
    """

    methods: list[str] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)
    differ: list[str] = field(default_factory=list)
    count: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        asked = len(self.frames) or self.count
        if asked > MOST_FRAMES:
            raise InputError(f"A figure holds up to {MOST_FRAMES} frames; got {asked}. Ask for fewer.")
        if len(self.methods) > MOST_METHODS:
            raise InputError(f"A figure holds up to {MOST_METHODS} methods; got {len(self.methods)}. Name fewer.")
        if self.differ and len(set(self.differ)) != 2:
            raise InputError(f"--differ expects two different methods; got {self.differ}.")
        if self.seed < 0:
            raise InputError(f"--random expects a seed of 0 or more; got {self.seed}.")

    def shown(self, methods: list[str]) -> list[str]:
        """The methods to draw, among one study's."""
        named = [method for method in dict.fromkeys(self.methods) if method in methods]
        if named:
            return named
        differing = [method for method in methods if method in self.differ]
        others = [method for method in methods if method not in self.differ]
        kept = (differing + others)[:MOST_METHODS]
        return [method for method in methods if method in kept]

    def pick(self, names: list[str], scores: dict[str, dict[str, float]]) -> list[str]:
        """Among ``names``, given each method's score by frame. Empty if the choice does not apply to them."""
        if self.frames:
            return [name for name in self.frames if name in names]
        if not self.differ:
            drawn = np.random.default_rng(self.seed).permutation(len(names))[: self.count]
            return [names[place] for place in sorted(drawn)]
        first, second = (scores.get(method, {}) for method in self.differ)
        gaps = {name: abs(first.get(name, math.nan) - second.get(name, math.nan)) for name in names}
        scored = [name for name in names if math.isfinite(gaps[name])]
        return sorted(scored, key=lambda name: -gaps[name])[: self.count]

    def check(self, methods: list[str], frames: list[str]) -> None:
        """Against the names of all the methods, and of all the frames that have pictures."""
        for method in self.methods + self.differ:
            if method not in methods:
                raise InputError(f"There is no variant '{method}'. Expected one of: {', '.join(methods)}.")
        if (self.frames or self.differ) and not frames:
            raise InputError("These runs kept no pictures of their frames. Test them again, to choose among frames.")
        for frame in self.frames:
            if frame not in frames:
                nearest = ", ".join(difflib.get_close_matches(frame, frames, cutoff=0))
                raise InputError(f"There is no picture of a frame '{frame}'. Expected a name such as: {nearest}.")
