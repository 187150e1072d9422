"""Shortcuts in training and in the command line, against the plain ways."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.support.runs import plan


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
def test_a_training_step_never_waits_for_its_device(recipes, method, flag):
    cli = plan("fit", f"--config={recipes[method]}", flag).cli
    module, data = cli.build_module(), cli.build_data()
    data.setup("fit")
    batch = next(iter(data.train_dataloader()))
    with Waits() as waits:
        module.loss(batch).backward()
    # Patterns are chosen by the CPU's generator, whatever the device.
    assert len(waits.found) == (method == "starrygazer"), waits.found


def test_the_fused_optimiser_trains_and_clips_as_the_plain_one(recipes, cli):
    flags = f"--config={recipes['seegroup']}", "--trainer.max_steps=1", "--trainer.precision=bf16-mixed"
    cli("fit", *flags, "--run_dir=fused")
    cli("fit", *flags, "--model.optimizer=AdamW", "--model.optimizer.betas=[0.9,0.99]", "--run_dir=plain")
    fused, plain = (torch.load(f"{name}/checkpoints/last.ckpt") for name in ("fused", "plain"))
    torch.testing.assert_close(fused["state_dict"], plain["state_dict"], rtol=0, atol=1e-7)
    torch.testing.assert_close(*(run["optimizer_states"][0]["state"] for run in (fused, plain)), rtol=1e-4, atol=1e-12)
