"""Reading recipes and studies."""

from depthsuite.files.yaml_files import read_yaml
from tests.depthsuite.files.examples import resavings


def test_yaml_as_people_save_it(tmp_path):
    for variant in resavings("# header\ndata:\n  limit: 3\n"):
        (tmp_path / "a.yaml").write_bytes(variant.encode())
        assert read_yaml(tmp_path / "a.yaml") == {"data": {"limit": 3}}
