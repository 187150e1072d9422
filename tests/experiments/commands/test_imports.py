import subprocess
import sys

PROGRAM = """
import sys
import experiments.commands.complete.work, experiments.commands.layers.work
from depthsuite import Completer
import numpy as np
Completer(sys.argv[1])(np.zeros((48, 64, 3), np.uint8), np.ones((48, 64)))
print(sorted({"lightning", "timm", "torchvision", "torch._dynamo", "transformers", "wandb"} & set(sys.modules)))
"""


def test_inference_imports_none_of_the_slow_packages(tiny_prior):
    result = subprocess.run([sys.executable, "-c", PROGRAM, tiny_prior], capture_output=True, text=True, check=True)
    assert result.stdout.strip() == "[]"
