import os
import sys
from pathlib import Path

import pytest
import torch
import yaml
from hypothesis import settings

from depthsuite.errors import InputError
from depthsuite.export.safetensors import export_safetensors
from depthsuite.runtime.specs import describe
from depthsuite.weights.checkpoints import Checkpoint, Header
from depthsuite.weights.hub import model_file
from experiments.main import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test reads the user's cache or talks to W&B, and sums are taken in one order."""
    os.environ |= {
        "DEPTHSUITE_CACHE": str(tmp_path_factory.mktemp("cache")),
        "WANDB_MODE": "disabled",
        "OMP_NUM_THREADS": "1",
    }
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("DEPTHSUITE_SAMPLES"):
        pytest.skip("DEPTHSUITE_SAMPLES is not set")
    return Path(os.environ["DEPTHSUITE_SAMPLES"])


@pytest.fixture(scope="session")
def downloaded():
    def require(name):
        try:
            return model_file(name, "model.safetensors", "")
        except InputError:
            pytest.skip(f"{name} can't be downloaded")

    return require


@pytest.fixture(scope="session")
def tiny_prior(tmp_path_factory):
    """A random monocular model that needs no download."""
    from depthsuite.priors.compact_network import CompactDepth

    torch.manual_seed(0)
    network = CompactDepth("tiny", None, width=16)
    path = tmp_path_factory.mktemp("prior") / "tiny.safetensors"
    export_safetensors(Checkpoint(path, network.state_dict(), Header(describe(network))), path)
    return f"compact:{path}"


@pytest.fixture(scope="session")
def recipes(tmp_path_factory, tiny_prior):
    """For each method, a recipe that trains in a second."""
    trainer = {"max_steps": 4, "accelerator": "cpu", "precision": 32, "enable_progress_bar": False}
    data = {"scenes": [6, 2, 5], "size": [42, 56], "batch_size": 2}
    tiny = {"encoder": "tiny", "frozen_encoder": None, "widths": None, "short_side": 42}
    contents = {
        "starrygazer": {
            "extends": "starrygazer/rendered",
            "model": {"init_args": {"network": {"init_args": {"passes": [[8, 16]]}}}},
            "data": {"init_args": data | {"prior": tiny_prior, "crop": [32, 40], "points": "uniform:60"}},
        },
        "seegroup": {
            "extends": "seegroup/rendered",
            "model": {"init_args": {"network": {"init_args": tiny}, "cache_tokens": False, "optimizer": "FusedAdamW"}},
            "data": {"init_args": data | {"augment": True}},
        },
    }
    folder = tmp_path_factory.mktemp("recipes")
    for name, content in contents.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(content | {"trainer": trainer}))
    return {name: folder / f"{name}.yaml" for name in contents}


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in process. ``error`` is text that it must fail with, or ... if it may fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # each command adds its working folder

    def run(*args, error=None):
        capsys.readouterr()
        try:
            status = main([str(arg) for arg in args])
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        if error is None:
            assert status == 0, printed.err
        elif error is not ...:
            assert status != 0
            assert error in printed.err
            assert "Traceback" not in printed.err
        return printed.out + printed.err

    return run
