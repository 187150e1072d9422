"""Lists of points, and point clouds."""

import numpy as np
import pytest
from plyfile import PlyData

from depthsuite import InputError
from depthsuite.captures.cameras import Calibration, read_calibration
from depthsuite.files.points import read_sparse, write_cloud
from tests.depthsuite.files.examples import PHOTO, K, assert_damage_is_reported, resavings


@pytest.mark.parametrize(
    "text",
    [
        "3,2,1.5\n10,7,2.25\n",
        "u,v,depth\n3,2,1.5\n10,7,2.25\n4,4,\n",
        "My points\n\nu;v;depth (m)\n3;2;1,5\n10;7;2,25\n;;\n",
        "depth,u,v,note\nm,px,px,\n1.5,3,2,near\n2.25,10,7,far\n",
        "3\t2\t1.5\n10\t7\t2.25\n",
        "# u v depth\n3.2  1.9 1.5\n10 7 2.25e0\n",
        '"id","depth","row","col"\n"0","1.5","2","3"\n"1","2.25","7","10"\n',
    ],
)
def test_point_lists_as_people_save_them(tmp_path, text):
    expected = np.zeros((12, 20))
    expected[2, 3], expected[7, 10] = 1.5, 2.25
    for variant in resavings(text):
        (tmp_path / "a.csv").write_bytes(variant.encode())
        assert np.array_equal(read_sparse(tmp_path / "a.csv", (12, 20)), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3;2;1,500\n", "decimal or a thousand"),
        ("3,2,1,5\n", "line 1"),
        ("u,v,depth\n3,2,#DIV/0!\n4,4,1\n", "line 2"),
        ("3,2,1.5\n4,two,1\n", "line 2"),
        ("300,2,1\n400,2,1\n3,2,1\n", "does not fit"),
    ],
)
def test_ambiguous_lists_name_the_cause(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_sparse(tmp_path / "a.csv", (12, 20))


def test_a_plane_projects_back_to_its_pixels(tmp_path):
    write_cloud(tmp_path / "a.ply", np.full((12, 20), 2, np.float32), PHOTO, K)
    vertices = PlyData.read(tmp_path / "a.ply")["vertex"]
    assert (vertices["z"] == 2).all()
    assert 50 * vertices["x"] / 2 + 14.5 == pytest.approx(np.tile(np.arange(20), 12), abs=1e-4)
    assert 60 * vertices["y"] / 2 + 7.25 == pytest.approx(np.repeat(np.arange(12), 20), abs=1e-4)
    assert np.array_equal(vertices["green"], PHOTO[..., 1].ravel())
    assert (read_sparse(tmp_path / "a.ply", (12, 20), Calibration(K, np.eye(4))) == 2).all()


def test_a_lidar_scan_needs_its_transform(tmp_path):
    np.float32([[10, 1, -0.5, 0.3], [-4, 0, -1, 0.1]]).tofile(tmp_path / "a.bin")
    (tmp_path / "k.txt").write_text("50 60 14.5 7.25")
    (tmp_path / "velo.txt").write_text("R: 0 -1 0 0 0 -1 1 0 0\nT: 0.1 0 0\n")
    with pytest.raises(InputError, match="--extrinsics"):
        read_sparse(tmp_path / "a.bin", (12, 20), read_calibration(tmp_path / "k.txt"))
    sparse = read_sparse(tmp_path / "a.bin", (12, 20), read_calibration(tmp_path / "k.txt", tmp_path / "velo.txt"))
    assert (np.argwhere(sparse).tolist(), sparse.max()) == ([[10, 10]], 10)


def read_points(path):
    return read_sparse(path, (12, 20), Calibration(K, np.eye(4)))


@pytest.mark.parametrize("as_text", [False, True])
def test_damaged_clouds_are_reported(tmp_path, as_text):
    write_cloud(tmp_path / "cloud.ply", np.eye(12, 20, dtype=np.float32), PHOTO, K)
    cloud = PlyData.read(tmp_path / "cloud.ply", mmap=False)
    cloud.text = as_text
    cloud.write(tmp_path / "cloud.ply")
    assert_damage_is_reported(tmp_path / "cloud.ply", read_points)


def test_damaged_scans_are_reported(tmp_path):
    np.float32([[0, 0, 2, 0.3], [0.1, 0, 1, 0.1]]).tofile(tmp_path / "scan.bin")
    assert_damage_is_reported(tmp_path / "scan.bin", read_points)


def test_damaged_lists_are_reported(tmp_path):
    (tmp_path / "list.csv").write_text("u,v,depth\n3,2,1.5\n10,7,2.25\n")
    assert_damage_is_reported(tmp_path / "list.csv", read_points)
