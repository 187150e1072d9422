import pytest
from lightning import Trainer

from datamodules import RenderedLayers, RenderedScenes


@pytest.fixture
def trainer(tmp_path, monkeypatch):
    """Makes a stock Trainer that is quiet and on the CPU."""
    monkeypatch.chdir(tmp_path)
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    return lambda **options: Trainer(**{"accelerator": "cpu", **quiet, **options})


@pytest.fixture
def scenes(tiny_prior):
    small = {"scenes": (6, 2, 3), "size": (42, 56), "crop": (32, 40), "batch_size": 2, "points": "uniform:60"}
    return lambda **options: RenderedScenes(**{"prior": tiny_prior, **small, **options})


@pytest.fixture
def glass():
    return lambda **options: RenderedLayers(**{"scenes": (4, 2, 2), "size": (42, 56), "batch_size": 2, **options})
