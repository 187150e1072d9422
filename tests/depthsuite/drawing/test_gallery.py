import numpy as np
import pytest

from depthsuite.drawing.gallery import Gallery, pack, stride_for, write_gallery


def test_depth_comes_back_within_half_a_percent_and_holes_stay_holes(tmp_path):
    depth = np.geomspace(1e-3, 1e5, 4 * 6 * 8, dtype=np.float32).reshape(4, 6, 8)
    depth[1, 2, :4] = [0, -1, np.nan, np.inf]
    photo = np.full((12, 16, 3), (200, 100, 20), np.uint8)
    write_gallery(tmp_path / "frames.zip", [pack("../a b", photo, depth, None)])
    with Gallery(tmp_path / "frames.zip") as gallery:
        assert gallery.names == ["../a b"] and not gallery.has_truth("../a b")
        assert gallery.photo("../a b") == pytest.approx(photo[::2, ::2].astype(int), abs=3)
        depth[1, 2, :4] = 0
        assert gallery.depth("../a b", "prediction", 6) == pytest.approx(depth, rel=0.0051)


def test_the_file_does_not_depend_on_the_frames_order(tmp_path):
    photo = np.zeros((4, 4, 3), np.uint8)
    frames = [pack(name, photo, np.full((1, 4, 4), depth), None) for name, depth in (("a", 1.0), ("b", 2.0))]
    write_gallery(tmp_path / "one", frames)
    write_gallery(tmp_path / "other", frames[::-1])
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()


def test_only_large_frames_are_thinned():
    assert [stride_for(*size) for size in ((228, 304), (352, 1216), (3000, 4000))] == [1, 2, 11]
