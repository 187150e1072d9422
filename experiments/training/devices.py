"""Requests for hardware that can't be met. Lightning answers them with a traceback, or by waiting."""

import os
import re

import torch
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment

from depthsuite.errors import InputError
from experiments.training.cluster import Devices, device_count

_GPU_NAMES = ("gpu", "cuda")
_ALL_DEVICES = ("auto", -1)
_GPU_INDICES = re.compile(r"\d+ *,[\d, ]*")
_GPU_ADVICE = "check nvidia-smi, CUDA_VISIBLE_DEVICES, and that this PyTorch is a CUDA build"


def check_devices(accelerator: object, devices: Devices) -> None:
    """``accelerator`` is the Trainer's, with ``auto`` already replaced by ``cpu`` where there is no GPU."""
    names_gpus = not isinstance(devices, int | str) or bool(_GPU_INDICES.fullmatch(str(devices)))
    is_count = isinstance(devices, int) and devices > 0
    if not (is_count or names_gpus or devices in _ALL_DEVICES):
        raise InputError(
            f"trainer.devices is {devices}; expected how many devices to use, such as 1. "
            "To choose among the GPUs, set CUDA_VISIBLE_DEVICES."
        )
    gpus = torch.cuda.device_count()
    if accelerator == "cpu":
        if not is_count and devices != "auto":
            raise InputError(
                f"trainer.devices is {devices}, which names GPUs, but the run is on the CPU. "
                f"Give a number of processes, such as 2. To use GPUs, {_GPU_ADVICE}."
            )
    elif accelerator in _GPU_NAMES and gpus == 0:
        raise InputError(
            f"trainer.accelerator is {accelerator}, but PyTorch finds no CUDA device. "
            f"Use --trainer.accelerator cpu, or {_GPU_ADVICE}."
        )
    elif accelerator in (*_GPU_NAMES, "auto") and (device_count(devices) or 0) > gpus:
        raise InputError(
            f"trainer.devices is {devices}, but PyTorch finds {gpus} GPU(s) on this node. "
            "Lower it; it counts the devices of one node."
        )


def check_nodes_can_meet(trainer: Trainer) -> None:
    """With no launcher and no address to meet at, the first node would wait half an hour for the others."""
    has_launcher = not isinstance(getattr(trainer.strategy, "cluster_environment", None), LightningEnvironment)
    if trainer.num_nodes > 1 and not has_launcher and not {"NODE_RANK", "MASTER_PORT"} & os.environ.keys():
        raise InputError(
            f"trainer.num_nodes is {trainer.num_nodes}, but nothing has started the other nodes. Start the run with "
            "srun or torchrun, or set MASTER_ADDR, MASTER_PORT and NODE_RANK on each node."
        )
