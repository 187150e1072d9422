"""Write a small data set for lab.Captures into captures/, from rendered rooms."""

from pathlib import Path

import numpy as np

from depthsuite.scenes import render_scene

SEEDS = {"train": range(20), "test": range(20, 26)}


def main() -> None:
    for split, seeds in SEEDS.items():
        folder = Path("captures", split)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in seeds:
            scene = render_scene(seed, "room", (96, 128))
            np.savez(folder / f"{seed:03d}.npz", image=scene.image, depth=scene.layers[0])


if __name__ == "__main__":
    main()
