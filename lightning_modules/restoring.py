"""Rebuilding a LightningModule from a checkpoint, without running anything that the file names."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NoReturn

from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from depthsuite.errors import InputError
from depthsuite.nn.criterion import Criterion
from depthsuite.runtime.classes import find_subclass
from depthsuite.runtime.specs import build_value, check_buildable, describe, init_args, is_spec
from depthsuite.weights.checkpoints import Checkpoint
from depthsuite.weights.tensors import Weights

# Arguments that hold a class to call later, and the base that it must have.
FACTORIES: dict[str, type] = {"optimizer": Optimizer, "scheduler": LRScheduler}


class StoredLoss(Criterion):
    """Stands in for a checkpoint's loss that is no ``Criterion``, and holds its tensors. Testing needs no more.

    Args:
        name: The loss's import path.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def forward(self, *inputs: Any) -> NoReturn:
        raise_not_stored("criterion", self.name)

    def hold(self, weights: Weights) -> None:
        for name, value in weights.items():
            *parents, leaf = name.split(".")
            owner: nn.Module = self
            for parent in parents:
                if not hasattr(owner, parent):
                    owner.add_module(parent, nn.Module())
                owner = owner.get_submodule(parent)
            owner.register_buffer(leaf, value.clone())


def raise_not_stored(argument: str, name: str, *_: Any, **__: Any) -> NoReturn:
    raise InputError(
        f"The checkpoint's {argument} is {name}, which a file is not trusted to build. Name it yourself: "
        f"--model.{argument} {name}, or {argument}= in load_from_checkpoint."
    )


def stored_arguments(checkpoint: Checkpoint) -> tuple[dict[str, Any], dict[str, str]]:
    """The module's arguments, as plain data that is safe to build.

    Returns:
        The arguments, and the names of any optimiser and scheduler that had to be left out of them.
    """
    model = checkpoint.header.config.get("model")
    arguments = init_args(model) if model else {"network": checkpoint.header.network}
    arguments.pop("weights", None)  # only a start, whose file may be gone
    criterion = arguments.get("criterion")
    if criterion is not None and not (is_spec(criterion) and _can_build(criterion)):
        arguments["criterion"] = describe(StoredLoss(_name_of(criterion)))
    left_out = {}
    for name, base in FACTORIES.items():
        if arguments.get(name) is not None and not _is_factory(arguments[name], base):
            left_out[name] = _name_of(arguments.pop(name))
    return arguments, left_out


def build_arguments(arguments: Mapping[str, Any], left_out: Mapping[str, str]) -> dict[str, Any]:
    """The objects that ``stored_arguments`` describes."""
    built: dict[str, Any] = {name: partial(raise_not_stored, name, path) for name, path in left_out.items()}
    for name, value in arguments.items():
        if name in FACTORIES and value is not None:
            cls: Any = find_subclass(value["class_path"], FACTORIES[name])
            built[name] = partial(cls, **build_value(init_args(value)))
        else:
            built[name] = build_value(value)
    return built


def _is_factory(value: Any, base: type) -> bool:
    if not is_spec(value):
        return False
    try:
        find_subclass(value["class_path"], base)
    except InputError:
        return False
    return _can_build(init_args(value))


def _can_build(value: Any) -> bool:
    try:
        check_buildable(value)
    except InputError:
        return False
    return True


def _name_of(value: Any) -> str:
    return str(value["class_path"] if is_spec(value) else value)
