"""Export a checkpoint as ONNX, or as small float16 safetensors.

An ONNX file is checked against PyTorch in ONNX Runtime before it is kept.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from experiments.commands.options import count


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ckpt_path", default="refiner", help="a checkpoint, or shipped weights' name (default: refiner)"
    )
    parser.add_argument("--out", type=Path, required=True, help="a .onnx or .safetensors file")
    parser.add_argument(
        "--size", type=count, nargs=2, default=(228, 304), metavar=("HEIGHT", "WIDTH"), help="the ONNX input's"
    )
    parser.add_argument("--prior", help="build this prior into a refiner's ONNX file; otherwise the prior is an input")


def run(options: Namespace) -> None:
    if options.out.suffix not in (".onnx", ".safetensors"):
        options.parser.error("--out must end in .onnx or .safetensors")
    from depthsuite.files.atomic import refuse_overwrite
    from depthsuite.weights.sources import open_weights

    checkpoint = open_weights(options.ckpt_path)
    refuse_overwrite([options.out], [checkpoint.path])
    if options.out.suffix == ".safetensors":
        from depthsuite.export.safetensors import export_safetensors

        export_safetensors(checkpoint, options.out)
    else:
        from depthsuite.export.onnx import export_onnx

        inputs, difference = export_onnx(checkpoint, options.out, tuple(options.size), options.prior)
        module = checkpoint.header.config.get("model", {}).get("class_path", "lightning_modules.")
        if not module.startswith("lightning_modules."):
            print(f"warning: the graph holds the network alone, and nothing that {module} adds.", file=sys.stderr)
        print(f"The graph takes: {', '.join(inputs)}.")
        print(f"ONNX Runtime agrees with PyTorch to a median relative difference of {difference:.1e}.")
    print(f"Wrote {options.out}")
