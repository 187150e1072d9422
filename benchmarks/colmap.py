"""How well some of each photo's COLMAP points predict the others, beside linear interpolation."""

import argparse
from pathlib import Path

import numpy as np

from depthsuite import Completer
from depthsuite.captures.colmap import read_model
from depthsuite.completion.networks.baselines import Linear
from depthsuite.files.images import read_photo
from depthsuite.files.orientation import UPRIGHT

GIVEN_POINTS = 300


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.colmap", description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("model", type=Path, help="the folder with cameras, images and points3D")
    parser.add_argument("--prior")
    parser.add_argument("--refiner")
    options = parser.parse_args()
    completers = {
        "linear": Completer(refiner=Linear()),
        "mean edges": Completer(options.prior, options.refiner),
        "sharp edges": Completer(options.prior, options.refiner, edges="sharp"),
    }
    rng = np.random.default_rng(0)
    scores: dict[str, list[tuple[float, float]]] = {method: [] for method in completers}
    for name, registered in read_model(options.model).items():
        path = next(options.photos.glob(f"{name}.*"))
        photo = read_photo(path)
        points = registered.sparse((photo.shape[0], photo.shape[1]), UPRIGHT, path).depth
        given, hidden = np.split(rng.permutation(np.flatnonzero(points)), [GIVEN_POINTS])
        sparse = np.zeros_like(points)
        sparse.flat[given] = points.flat[given]
        truth = points.ravel()[hidden]
        for method, completer in completers.items():
            error = completer(photo, sparse).depth.ravel()[hidden] - truth
            scores[method].append((np.sqrt(np.mean(error**2)), np.mean(abs(error) / truth)))

    print("| Method | RMSE over linear's | Rel over linear's |\n|---|---|---|")
    for method, by_photo in scores.items():
        rmse, rel = np.mean(by_photo, 0) / np.mean(scores["linear"], 0)
        print(f"| {method} | {rmse:.2f} | {rel:.2f} |")


if __name__ == "__main__":
    main()
