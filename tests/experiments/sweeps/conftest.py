from pathlib import Path

import pytest
import yaml

from experiments.sweeps import sweep


@pytest.fixture
def study(cli, recipes):
    def write(**content):
        Path("mine.yaml").write_text(
            yaml.safe_dump({"recipe": str(recipes["starrygazer"]), **content}, sort_keys=False)
        )
        return "mine.yaml"

    return write


@pytest.fixture
def stand_in(cli, monkeypatch):
    """Puts a shell script in the place of the trials' program, which takes ten seconds to start.

    The script finds its command in ``$1``, and its variant in ``$variant``.
    """

    def install(script):
        path = Path("stand_in.sh").resolve()
        path.write_text(f'for word; do case "$word" in --variant=*) variant=${{word#*=}};; esac; done\n{script}\n')
        monkeypatch.setattr(sweep, "PROGRAM", ["bash", str(path)])

    return install
