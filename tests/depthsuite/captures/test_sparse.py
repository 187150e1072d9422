"""Lists of points, and point clouds."""

import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud

from depthsuite import InputError
from depthsuite.captures.calibration import Calibration, read_calibration
from depthsuite.captures.calibration_formats import View
from depthsuite.captures.cameras import Camera
from depthsuite.captures.sparse import SparseReader
from depthsuite.files.clouds import write_cloud
from tests.depthsuite.files.examples import K, assert_damage_is_reported, resavings

POINTS = np.float32([[0, 0, 2], [-0.1, -0.05, 1], [-0.2, 0.1, 3], [0.1, -0.1, 4]])


def read_sparse(path, size, calibration=None):
    return SparseReader(calibration).read(path, size).depth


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
        ("row,col,distance\n2,3,1.5\n", "row, col, distance"),
        ("x,y,z\n" + "0.5,1.5,2\n" * 6, "x, y, z"),
    ],
)
def test_ambiguous_lists_name_the_cause(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_sparse(tmp_path / "a.csv", (12, 20))


def test_every_cloud_format_gives_one_map(tmp_path):
    write_cloud(tmp_path / "a.ply", [(POINTS, np.zeros((4, 3), np.uint8))])
    np.savetxt(tmp_path / "a.xyz", POINTS)
    np.pad(POINTS, ((0, 0), (0, 1))).tofile(tmp_path / "kitti.bin")
    for name in ("nuscenes.pcd.bin", "renamed.bin"):
        np.pad(POINTS, ((0, 0), (0, 2)), constant_values=7).tofile(tmp_path / name)
    for encoding in (Encoding.ASCII, Encoding.BINARY):
        PointCloud.from_xyz_points(POINTS).save(tmp_path / f"{encoding.value}.pcd", encoding)
    for path in tmp_path.iterdir():
        sparse = read_points(path)
        assert sorted(sparse[sparse > 0]) == [1, 2, 3, 4], path


def test_maps_as_text_and_as_colmap_writes_them(tmp_path):
    depth = np.arange(1, 241, dtype=np.float32).reshape(12, 20)
    np.savetxt(tmp_path / "a.csv", depth, delimiter=",", newline=",\n")
    (tmp_path / "a.bin").write_bytes(b"20&12&1&" + depth.tobytes())
    for path in tmp_path.iterdir():
        assert np.array_equal(read_points(path), depth), path


def test_a_lidar_scan_needs_its_transform(tmp_path):
    np.float32([[10, 1, -0.5, 0.3], [-4, 0, -1, 0.1]]).tofile(tmp_path / "a.bin")
    (tmp_path / "k.txt").write_text("50 60 14.5 7.25")
    (tmp_path / "velo.txt").write_text("R: 0 -1 0 0 0 -1 1 0 0\nT: 0.1 0 0\n")
    with pytest.raises(InputError, match="--extrinsics"):
        read_sparse(tmp_path / "a.bin", (12, 20), read_calibration(tmp_path / "k.txt"))
    sparse = read_sparse(tmp_path / "a.bin", (12, 20), read_calibration(tmp_path / "k.txt", tmp_path / "velo.txt"))
    assert (np.argwhere(sparse).tolist(), sparse.max()) == ([[10, 10]], 10)


def read_points(path):
    return read_sparse(path, (12, 20), Calibration(path, [View("", Camera(K))]))


def test_damaged_clouds_are_reported(tmp_path):
    write_cloud(tmp_path / "cloud.ply", [(POINTS, np.zeros((4, 3), np.uint8))])
    header = (
        (tmp_path / "cloud.ply").read_bytes().partition(b"end_header")[0].replace(b"binary_little_endian", b"ascii")
    )
    (tmp_path / "text.ply").write_bytes(header + b"end_header\n" + b"0 0 2 9 9 9\n" * 4)
    PointCloud.from_xyz_points(POINTS).save(tmp_path / "cloud.pcd")
    for path in list(tmp_path.iterdir()):
        assert_damage_is_reported(path, read_points)


def test_damaged_scans_are_reported(tmp_path):
    np.float32([[0, 0, 2, 0.3], [0.1, 0, 1, 0.1]]).tofile(tmp_path / "scan.bin")
    assert_damage_is_reported(tmp_path / "scan.bin", read_points)


def test_damaged_lists_are_reported(tmp_path):
    (tmp_path / "list.csv").write_text("u,v,depth\n3,2,1.5\n10,7,2.25\n")
    assert_damage_is_reported(tmp_path / "list.csv", read_points)
