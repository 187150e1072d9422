"""Show what the cache holds, or clear it.

Everything in it is made again when it is needed. Downloaded models are in Hugging Face's own cache.
"""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from depthsuite.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--clear", nargs="*", metavar="SECTION", help="delete these sections, or all of them")


def run(options: Namespace) -> None:
    from depthsuite.runtime.cache import SECTIONS, cache_root
    from experiments.terminal import print_table

    if unknown := set(options.clear or ()) - SECTIONS.keys():
        raise InputError(f"The cache has no section '{min(unknown)}'. Expected some of: {', '.join(SECTIONS)}.")
    # Only folders that we name are touched, since the cache may lie among the user's own files.
    folders = {section: list(cache_root().glob(f"v[0-9]/{section}")) for section in SECTIONS}
    if options.clear is not None:
        for section in options.clear or SECTIONS:
            for folder in folders[section]:
                shutil.rmtree(folder)
    rows = [(section, SECTIONS[section], *_usage(own)) for section, own in folders.items()]
    print(f"The cache is in {cache_root()}. Set DEPTHSUITE_CACHE to move it.")
    print_table(("section", "holds", "files", "GB"), rows)


def _usage(folders: list[Path]) -> tuple[str, str]:
    sizes = [path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file()]
    return str(len(sizes)), f"{sum(sizes) / 1e9:.3f}"
