"""Numbers from the SeeGroup authors' code, and components as their model gives them."""

from safetensors.torch import load_file

from depthsuite.layered.decoding import Components
from tests.support import SEEGROUP_REFERENCE

WEIGHTS = SEEGROUP_REFERENCE / "tiny_weights.safetensors"
CASES = {name: value.float() for name, value in load_file(SEEGROUP_REFERENCE / "cases.safetensors").items()}


def assert_close(ours, name):
    assert (ours - CASES[name]).abs().max() <= 1e-4 * CASES[name].abs().max(), name


def faithful(depth, scale):
    return Components(depth, scale, -(scale - 1).log())
