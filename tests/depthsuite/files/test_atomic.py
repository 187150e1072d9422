"""Writes that leave either the old file or the whole new one."""

import pytest

from depthsuite.files.atomic import atomic_path


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(tmp_path / "a") as partial:
        partial.write_text("half of the n")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
