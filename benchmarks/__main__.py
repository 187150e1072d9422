"""Time every path beside its peer, with peak memory, and check that the outputs agree."""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path

import torch

GROUPS = ("seegroup", "tuples", "stage1", "completion", "loading", "commands", "reports")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--peer", type=Path, help="a checkout of princeton-vl/SeeGroup; it needs mmengine")
    parser.add_argument("--quick", action="store_true", help="leave out the largest inputs")
    options = parser.parse_args()
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else platform.machine()
    print(f"{device}, {os.cpu_count()} cores, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    print("| Path | Peer | Ours | Peer / ours | Check |\n|---|---|---|---|---|")
    for group in options.only:
        for row in import_module(f"benchmarks.{group}").rows(options):
            print(row, flush=True)


if __name__ == "__main__":
    main()
