"""Reading recipes and studies."""

import pytest

from depthsuite import InputError
from depthsuite.files.yaml_files import read_yaml
from tests.depthsuite.files.examples import resavings


def test_yaml_as_people_save_it(tmp_path):
    for variant in resavings("# header\ndata:\n  limit: 3\n"):
        (tmp_path / "a.yaml").write_bytes(variant.encode())
        assert read_yaml(tmp_path / "a.yaml") == {"data": {"limit": 3}}


def test_nested_aliases_are_refused(tmp_path):
    levels = [f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]" for level in range(9)]
    (tmp_path / "a.yaml").write_text("\n".join(["a0: &a0 [1]", *levels]))
    with pytest.raises(InputError, match="aliases"):
        read_yaml(tmp_path / "a.yaml")
