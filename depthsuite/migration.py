"""Files that earlier releases stored, brought to today's format as they are read. The files are not changed.

Format 1 is release 0.1.0. Nothing outside this module knows how it differs.
"""

import json
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

from depthsuite.errors import InputError
from depthsuite.runtime.classes import OUR_PACKAGES

FORMAT = 2

_FORMAT_1_NETWORKS = ("GuidedRefiner", "PlainRefiner", "SeeGroupNetwork", "CompactDepth")
_FORMAT_1_OPTIMIZERS: dict[str, dict[str, str | None]] = {
    "muon": {"optimizer": "depthsuite.Muon", "scheduler": "depthsuite.WarmupStableDecay", "encoder_lr": None},
    "adamw": {"optimizer": "depthsuite.FusedAdamW", "scheduler": "depthsuite.PolynomialDecay"},
}
_NO_AUGMENTATION = {"sensor": 0.0, "sharp_prior": 0.0, "distorted_prior": 0.0}
# The settings of a ``Folder`` that are now part of its protocol, and their names there.
_FOLDER_PROTOCOL = {
    "truth": "truth_folder",
    **{name: name for name in ("photos", "sparse", "scale", "intrinsics", "extrinsics")},
}


def upgrade_header(header: dict[str, Any], path: object) -> dict[str, Any]:
    """The header of a checkpoint or of exported weights."""
    if _format_of(header, path) == FORMAT:
        return header
    config = upgrade_config(json.loads(header.get("config", "{}")))
    name = str(header.get("network"))
    configured = config.get("model", {}).get("init_args", {}).get("network") or {}
    # Only a config says where an outside class lives. Without one, it has to be imported already.
    class_path = configured.get("class_path") or (f"depthsuite.{name}" if name in _FORMAT_1_NETWORKS else name)
    return {
        "format": FORMAT,
        "network": {"class_path": class_path, "init_args": header.get("settings") or {}},
        "prior": header.get("prior"),
        "segmenter": config.get("data", {}).get("init_args", {}).get("segmenter"),
        "config": config,
        "left_out": header.get("frozen") or [],
    }


def upgrade_checkpoint(checkpoint: dict[str, Any], path: object) -> None:
    """A whole Lightning checkpoint, in place."""
    if _format_of(checkpoint["depthsuite"], path) == FORMAT:
        return
    header = upgrade_header(checkpoint["depthsuite"], path)
    header |= {"step": checkpoint.get("global_step"), "left_out": []}
    checkpoint["depthsuite"] = header
    if header["config"]:  # from the command line, whose ModelCheckpoints kept the best loss in their state
        for name in [name for name in checkpoint.get("callbacks", {}) if "'monitor': 'val/loss'" in name]:
            best = checkpoint["callbacks"][name].get("best_model_score")
            header["val_loss"] = None if best is None else float(best)
        states = checkpoint.get("callbacks", {}).items()
        checkpoint["callbacks"] = {name: state for name, state in states if not name.startswith("ModelCheckpoint")}
    for optimizer in checkpoint.get("optimizer_states", []):
        if any("momentum" in state for state in optimizer["state"].values()):
            _upgrade_muon(optimizer)


def upgrade_config(config: dict[str, Any]) -> dict[str, Any]:
    """A run's whole config. Any other config, such as a recipe, is returned as it is."""
    wandb = config.get("wandb")
    if "save_every" not in config or not isinstance(wandb, dict) or "variant" not in wandb:
        return config
    config = _public_class_paths(deepcopy(config))
    config["study"] = config["wandb"].pop("study", None)
    config["variant"] = config["wandb"].pop("variant")
    _upgrade_module(config["model"].setdefault("init_args", {}))
    return config


def upgrade_results(results: dict[str, Any], folder: Path, read_config: Callable[[], dict]) -> dict[str, Any]:
    """``results.json``. Format 1 kept the labels in the config, and did not say which weights it scored."""
    if _format_of(results, folder / "results.json") == FORMAT:
        return results
    config = read_config()
    data = config.get("data", {}).get("init_args", {})
    if results.get("protocol/data") == "Folder":
        results = results | {f"protocol/{key}": data[name] for name, key in _FOLDER_PROTOCOL.items() if data.get(name)}
    tested = "protocol/data" in results
    trained = "train/steps" in results or (folder / "checkpoints").is_dir()
    if trained:
        command = "run" if tested or (folder / "trial.json").exists() else "fit"
    else:
        command = "test" if tested else "validate"
    finished = {"run": tested, "fit": "train/steps" in results}.get(command, True)
    return results | {
        "format": FORMAT,
        "run/command": command,
        "run/finished": finished,
        "run/study": config.get("study"),
        "run/variant": config.get("variant"),
        "run/seed": config.get("seed_everything"),
        "run/prior": data.get("prior"),
        "code/version": "0.1.0",
    }


def _format_of(content: dict[str, Any], path: object) -> int:
    found = content.get("format", 1)
    if found not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {found}; this version reads up to {FORMAT}. Upgrade depthsuite.")
    return found


def _public_class_paths(node: Any) -> Any:
    """Format 1 named our classes by their files. They are now named through their packages."""
    if isinstance(node, list):
        return [_public_class_paths(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _public_class_paths(value) for key, value in node.items()}
    package, *rest = str(node.get("class_path")).split(".")
    if package in OUR_PACKAGES:
        node["class_path"] = f"{package}.{rest[-1]}"
    return node


def _upgrade_module(arguments: dict[str, Any]) -> None:
    if "flaws" in arguments:
        arguments["augmentation"] = arguments.pop("flaws") or dict(_NO_AUGMENTATION)
    for name, cls in (("augmentation", "Augmentation"), ("pairs", "PairSynthesizer"), ("criterion", "LayeredLoss")):
        if (
            name in arguments
            and isinstance(arguments[name], dict | None)
            and "class_path" not in (arguments[name] or {})
        ):
            arguments[name] = {"class_path": f"depthsuite.{cls}", "init_args": arguments[name] or {}}
    if isinstance(arguments.get("optimizer"), str):
        for name, value in _FORMAT_1_OPTIMIZERS.get(arguments["optimizer"], {}).items():
            arguments[name] = {"class_path": value} if value else None


def _upgrade_muon(optimizer: dict[str, Any]) -> None:
    """The state of format 1's own Muon, under timm's names. It goes on orthogonalising as it did."""
    for group in optimizer["param_groups"]:
        group["ns_coefficients"] = "original"
    for state in optimizer["state"].values():
        state["use_muon"] = "square" not in state
        if state["use_muon"]:
            state["momentum_buffer"] = state.pop("momentum")
        else:
            state["step"] = state["square"].new_tensor(state.pop("steps"))
            state["exp_avg"] = state.pop("momentum")
            state["exp_avg_sq"] = state.pop("square")
