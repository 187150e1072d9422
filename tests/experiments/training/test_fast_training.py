"""Shortcuts in training and in the command line, against the plain ways."""

import re

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from experiments.main import TRAINER_FLAGS
from experiments.training.runs import configure


class Waits(TorchDispatchMode):
    """Records the operations at which a GPU would have to report back to Python."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        by_mask = operation is torch.ops.aten.index.Tensor and any(
            index is not None and index.dtype == torch.bool for index in args[1]
        )
        tags = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
        if by_mask or (operation is not torch.ops.aten.index.Tensor and tags & set(operation.tags)):
            self.found.append(operation)
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize(
    ("method", "flag"),
    [
        ("seegroup", "--model.network.outputs=faithful"),
        ("seegroup", "--model.network.outputs=counted"),
        ("starrygazer", "--model.points=uniform:60"),
    ],
)
@pytest.mark.filterwarnings("ignore:You are trying to `self.log")
def test_a_training_step_never_waits_for_its_device(recipes, tmp_path, method, flag):
    run = configure("fit", [f"--config={recipes[method]}", flag, f"--run_dir={tmp_path}"])
    run.datamodule.setup("fit")
    batch = next(iter(run.datamodule.train_dataloader()))
    with Waits() as waits:
        run.model.loss(batch).backward()
    # Patterns are chosen by the CPU's generator, whatever the device.
    assert len(waits.found) == (method == "starrygazer"), waits.found


def test_the_quick_check_of_flags_knows_every_one(recipes, cli):
    parser = configure("fit", [f"--config={recipes['seegroup']}"], build=False).parser
    flags = {re.match(r"--(\w+)", flag)[1] for flag in parser._option_string_actions if flag.startswith("--")}
    assert {"trainer", "run_dir"} < flags <= set(TRAINER_FLAGS)
    cli("fit", "--config=starrygazer/nyu", "--max_steps", 5, error="no option --max_steps")


def test_the_fused_optimiser_trains_and_clips_as_the_plain_one(recipes, cli, monkeypatch):
    flags = f"--config={recipes['seegroup']}", "--trainer.max_steps=1", "--trainer.precision=bf16-mixed"
    cli("fit", *flags, "--run_dir=fused")
    adamw = torch.optim.AdamW
    monkeypatch.setattr(torch.optim, "AdamW", lambda *args, fused, **settings: adamw(*args, **settings))
    cli("fit", *flags, "--run_dir=plain")
    fused, plain = (torch.load(f"{name}/checkpoints/last.ckpt") for name in ("fused", "plain"))
    torch.testing.assert_close(fused["state_dict"], plain["state_dict"], rtol=0, atol=1e-7)
    torch.testing.assert_close(*(run["optimizer_states"][0]["state"] for run in (fused, plain)), rtol=1e-4, atol=1e-12)
