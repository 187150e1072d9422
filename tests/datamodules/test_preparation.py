"""Stage 1 as a pass of its own, and datasets that only read."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.multiprocessing

from datamodules import Folder, LayeredDepthSyn
from datamodules.preparation import Preparation
from depthsuite import GraphSegmenter, Prior
from depthsuite.completion.stage1 import Stage1
from depthsuite.priors import make_prior
from tests.support import trees

PHOTO = trees.frame(0, (48, 64))[0]


class Noted(Prior):
    """Notes each call's process and batch size in the working folder."""

    batched = True

    def predict(self, images, name):
        with open("calls.txt", "a") as file:
            print(os.getpid(), len(images), file=file)
        return images.mean(1, keepdim=True) + 1


def calls():
    lines = Path("calls.txt").read_text().splitlines() if Path("calls.txt").exists() else []
    Path("calls.txt").unlink(missing_ok=True)
    return [tuple(map(int, line.split())) for line in lines]


def entries():
    return sorted(Path("cache").glob("v*/stage1/*/*.safetensors"))


@pytest.fixture(autouse=True)
def own_cache(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("DEPTHSUITE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def folder(tmp_path):
    trees.folder(tmp_path / "mine", count=7)
    return lambda **options: Folder("mine", scale=1000, prior=Noted(), **options)


def test_the_pass_is_batched_resumable_and_done_once(folder, monkeypatch):
    folder(limit=2, stage1_batch_size=4).setup("test")
    calls()
    folder(stage1_batch_size=4).setup("test")
    assert sorted(size for _, size in calls()) == [2, 3]
    monkeypatch.setattr("datamodules.folder.read_photo", None)  # a second pass decodes nothing
    folder().setup("test")
    assert not calls()


def test_batches_give_the_maps_of_single_photos(tiny_prior):
    photos = {str(seed): trees.frame(seed, (48, 64 + 8 * (seed % 2)))[0] for seed in range(4)}
    stage = Stage1(make_prior(tiny_prior, precision="float32"), None)
    stage.fill(photos, stage.entries(list(photos)))
    for name, photo in photos.items():
        assert stage(photo, name)["prior"] == pytest.approx(stage.prior.of_photo(photo), abs=1e-5)


def test_packing_loses_nothing_and_saves_space(tiny_prior):
    stage = Stage1(make_prior(tiny_prior), GraphSegmenter(), "mixed", "float16")
    maps = stage(PHOTO, "a")
    assert np.array_equal(maps["prior"], stage.prior.of_photo(PHOTO).astype(np.float16))
    assert np.array_equal(maps["image_segments"], GraphSegmenter()(PHOTO))
    assert sum(path.stat().st_size for path in entries()) < 0.5 * sum(values.nbytes for values in maps.values())


def test_entries_are_keyed_by_content_and_settings(tiny_prior):
    first = Stage1(make_prior(tiny_prior), GraphSegmenter())(PHOTO, "a")
    shutil.copy(tiny_prior.partition(":")[2], "moved.safetensors")  # as after a reinstall
    again = Stage1(make_prior("compact:moved.safetensors"), GraphSegmenter(scale=10))
    assert np.array_equal(again(PHOTO, "renamed")["prior"], first["prior"])
    assert "model" not in vars(again.prior) and len(entries()) == 3
    again(PHOTO[::-1].copy(), "a")
    assert len(entries()) == 5


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_run_no_model_and_the_main_process_mends_the_cache(folder, start):
    data = folder(workers=1)
    data.setup("test")
    expected = [data.splits["test"][index]["prior"] for index in range(7)]
    assert b"Noted" not in pickle.dumps(data.splits["test"])
    for number, path in enumerate(entries()):
        if number % 2:
            path.unlink()
        else:
            path.write_bytes(path.read_bytes()[:-9])
    calls()
    loader = data.test_dataloader()
    loader.multiprocessing_context = start
    assert all(np.array_equal(batch["prior"][0], prior) for batch, prior in zip(loader, expected, strict=True))
    assert calls() == [(os.getpid(), 1)] * 7


def test_no_model_stays_loaded_after_the_pass(tmp_path, tiny_prior):
    data = Folder(trees.folder(tmp_path / "mine"), prior=tiny_prior)
    data.setup("fit")
    assert not any("model" in vars(samples.stage1.prior) for samples in data.splits.values())


def prepare_as_rank(rank, caches):
    os.environ["DEPTHSUITE_CACHE"] = caches[rank]
    torch.set_num_threads(1)
    torch.distributed.init_process_group(
        "gloo", f"file://{Path('meeting').resolve()}", rank=rank, world_size=len(caches)
    )
    Path(f"rank{os.getpid()}").write_text(str(rank))
    Preparation(rank, len(caches), 1).run([Folder("mine", scale=1000, prior=Noted()).samples("test")])


def test_ranks_divide_a_shared_cache_and_fill_their_own(folder, monkeypatch):
    monkeypatch.setenv("DEPTHSUITE_CACHE", "warm")
    folder().setup("test")
    calls()
    caches = ["shared", "warm", "shared", "alone"]
    torch.multiprocessing.start_processes(prepare_as_rank, (caches,), len(caches), start_method="fork")
    ranks = [Path(f"rank{pid}").read_text() for pid, _ in calls()]
    assert [ranks.count(str(rank)) for rank in range(4)] == [4, 0, 3, 7]
    monkeypatch.setenv("DEPTHSUITE_CACHE", "shared")
    monkeypatch.setattr("datamodules.folder.read_photo", None)  # nor does one process decode them again
    folder().setup("test")


def test_prepare_fills_what_a_run_needs_and_the_cache_command_clears_it(cli, recipes):
    recipe = f"--config={recipes['starrygazer']}", f"--data.prior={__name__}.Noted"
    cli("prepare", *recipe, "--test_only=true")
    assert len(calls()) == 5
    cli("prepare", *recipe)
    assert len(calls()) == 8 and not Path("runs").exists()
    cli("run", *recipe)
    assert not calls()
    Path("cache/v1/notes.txt").write_text("mine")
    assert f" {len(entries())} " in cli("cache")
    cli("cache", "--clear", "stage1")
    assert not entries() and any(Path("cache/v1/scenes").iterdir())
    cli("cache", "--clear", "..", error="no section")
    cli("cache", "--clear")
    assert [path.name for path in Path("cache/v1").iterdir()] == ["notes.txt"]


def test_shards_are_keyed_by_content_and_only_needed_ones_are_downloaded(tmp_path, monkeypatch):
    published, asked = trees.layered_synthetic(tmp_path / "published"), []

    def download(repository, repo_type, allow_patterns):
        asked.append(allow_patterns)
        (tmp_path / "snapshot/data").mkdir(parents=True, exist_ok=True)
        for path in published.glob(allow_patterns):
            shutil.copy(path, tmp_path / "snapshot/data")
        return tmp_path / "snapshot"

    LayeredDepthSyn(published, crop=42).setup("fit")
    copies = sorted(Path("cache").rglob("*.arrow"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    LayeredDepthSyn(crop=42).setup("fit")
    assert sorted(Path("cache").rglob("*.arrow")) == copies
    asked.clear()
    assert len(LayeredDepthSyn(limit=1).samples("test")) == 1
    assert asked == ["data/validation-00000-of-*.parquet"]
