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


def test_a_repeated_key_is_refused_but_may_override_a_merged_one(tmp_path):
    (tmp_path / "a.yaml").write_text("data:\n  limit: 3\nmodel: {}\ndata:\n  seed: 1\n")
    with pytest.raises(InputError, match="line 4: 'data' is given twice"):
        read_yaml(tmp_path / "a.yaml")
    (tmp_path / "a.yaml").write_text("a: &a {x: 1}\nb: {<<: *a, x: 2}\n")
    assert read_yaml(tmp_path / "a.yaml")["b"] == {"x": 2}
