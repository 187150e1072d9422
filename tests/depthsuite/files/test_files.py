import struct
import zlib

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from plyfile import PlyData

from depthsuite import InputError
from depthsuite.captures.cameras import Calibration, read_calibration
from depthsuite.files.atomic import atomic_path
from depthsuite.files.depth import DEPTH_SUFFIXES, read_depth, write_depth
from depthsuite.files.images import read_photo
from depthsuite.files.points import project, read_sparse, write_cloud
from depthsuite.nn.resizing import resize_depth, resize_sparse
from experiments.configs import read_yaml

K = np.array([[50.0, 0, 14.5], [0, 60, 7.25], [0, 0, 1]])
PHOTO = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)


def resavings(text):
    """The same text as Windows, spreadsheets and people save it."""
    return [text, text.replace("\n", "\r\n"), "\ufeff" + text, "\n" + text.replace("\n", "\n\n"), text.rstrip()]


@pytest.mark.parametrize("suffix", sorted(DEPTH_SUFFIXES))
def test_every_format_keeps_40000(tmp_path, suffix):
    depth = np.arange(96, dtype=np.float32).reshape(8, 12)
    depth[0, 1] = 40000
    write_depth(tmp_path / f"a{suffix}", depth)
    assert np.array_equal(read_depth(tmp_path / f"a{suffix}"), depth)


def test_files_written_by_others(tmp_path):
    depth = np.arange(96).reshape(8, 12) * 40
    (tmp_path / "a.pgm").write_bytes(b"P5\n12 8\n4095\n" + depth.astype(">u2").tobytes())
    (tmp_path / "a.pfm").write_bytes(b"Pf\n12 8\n-1.0\n" + depth[::-1].astype("<f4").tobytes())
    Image.fromarray(depth.astype(np.uint16)).save(tmp_path / "a.tif", compression="tiff_lzw")
    np.savez(tmp_path / "a.npz", anything=depth[None])
    for path in tmp_path.iterdir():
        assert np.array_equal(read_depth(path), depth), path


def test_sixteen_bits_saturate_and_never_go_missing(tmp_path):
    depth = np.tile(np.float32([0.001, 1.5, 80, 300]), (8, 2))
    assert write_depth(tmp_path / "a.png", depth, 256) == 16
    assert np.array(Image.open(tmp_path / "a.png"))[0, :4].tolist() == [1, 384, 20480, 65535]


@pytest.mark.parametrize("name", ["colourised.png", "grey.png", "depth.jpg"])
def test_pictures_are_refused_as_depth(tmp_path, name):
    Image.fromarray(PHOTO[..., 0] if "grey" in name else PHOTO).save(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*16-bit PNG"):
        read_depth(tmp_path / name)


@pytest.mark.parametrize("suffix", sorted(DEPTH_SUFFIXES))
def test_a_cut_file_is_named(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    write_depth(path, np.random.default_rng(0).uniform(1, 9000, (64, 64)))
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cut"):
        read_depth(path)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(InputError):
        read_depth(tmp_path / "a.npy")


@pytest.mark.parametrize("side", [9000, 50000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 16, 0, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    for read in (read_photo, read_depth):
        with pytest.raises(InputError, match="64 megapixels"):
            read(tmp_path / "a.png")


def test_photos_of_every_kind(tmp_path):
    grey, exif = PHOTO[..., 0], Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.dstack([PHOTO, grey])).save(tmp_path / "rgba.png")
    Image.fromarray(np.rot90(PHOTO)).save(tmp_path / "turned.png", exif=exif)
    np.save(tmp_path / "float.npy", PHOTO / 255)
    np.save(tmp_path / "wide.npy", PHOTO.astype(np.uint16) * 257)
    Image.fromarray(grey).save(tmp_path / "grey.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "grey16.png")
    for path in tmp_path.iterdir():
        assert np.array_equal(read_photo(path), np.dstack([grey] * 3) if "grey" in path.name else PHOTO), path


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


@pytest.mark.parametrize(
    "text",
    [
        "50 0 14.5\n0 60 7.25\n0 0 1\n",
        "50,0,14.5,0,60,7.25,0,0,1\n",
        "[[50, 0, 14.5],\n [0, 60, 7.25],\n [0, 0, 1]]\n",
        "50 60 14.5 7.25\n",
        "cx;cy;fx;fy\n14,5;7,25;50;60\n",
        "fx: 50\nfy: 60\ncx: 14.5\ncy: 7.25\n",
        '{"fx": 50, "fy": 60, "cx": 14.5, "cy": 7.25}\n',
        "%YAML:1.0\ncamera_matrix: !!opencv-matrix\n  rows: 3\n  data: [50, 0, 14.5, 0, 60, 7.25, 0, 0, 1]\n",
        "calib_time: 09-Jan-2012 13:57:47\nP_rect_02: 5.0e+01 0 14.5 0 0 60 7.25 0 0 0 1 0\n",
    ],
)
def test_intrinsics_as_people_save_them(tmp_path, text):
    for variant in resavings(text):
        (tmp_path / "k.txt").write_bytes(variant.encode())
        assert np.array_equal(read_calibration(tmp_path / "k.txt").intrinsics, K)


def test_yaml_as_people_save_it(tmp_path):
    for variant in resavings("# header\ndata:\n  limit: 3\n"):
        (tmp_path / "a.yaml").write_bytes(variant.encode())
        assert read_yaml(tmp_path / "a.yaml") == {"data": {"limit": 3}}


def test_a_plane_projects_back_to_its_pixels(tmp_path):
    write_cloud(tmp_path / "a.ply", np.full((12, 20), 2, np.float32), PHOTO, K)
    vertices = PlyData.read(tmp_path / "a.ply")["vertex"]
    assert (vertices["z"] == 2).all()
    assert 50 * vertices["x"] / 2 + 14.5 == pytest.approx(np.tile(np.arange(20), 12), abs=1e-4)
    assert 60 * vertices["y"] / 2 + 7.25 == pytest.approx(np.repeat(np.arange(12), 20), abs=1e-4)
    assert np.array_equal(vertices["green"], PHOTO[..., 1].ravel())
    assert (read_sparse(tmp_path / "a.ply", (12, 20), Calibration(K, np.eye(4))) == 2).all()


def test_points_behind_outside_and_colliding():
    sparse = project(np.array([[0, 0, -2.0], [9, 0, 1], [0, 0, 5], [0, 0, 3], [np.nan, 0, 1]]), K, (12, 20))
    assert sparse[sparse > 0].tolist() == [3]


def test_a_lidar_scan_needs_its_transform(tmp_path):
    np.float32([[10, 1, -0.5, 0.3], [-4, 0, -1, 0.1]]).tofile(tmp_path / "a.bin")
    (tmp_path / "k.txt").write_text("50 60 14.5 7.25")
    (tmp_path / "velo.txt").write_text("R: 0 -1 0 0 0 -1 1 0 0\nT: 0.1 0 0\n")
    with pytest.raises(InputError, match="--extrinsics"):
        read_sparse(tmp_path / "a.bin", (12, 20), read_calibration(tmp_path / "k.txt"))
    sparse = read_sparse(tmp_path / "a.bin", (12, 20), read_calibration(tmp_path / "k.txt", tmp_path / "velo.txt"))
    assert (np.argwhere(sparse).tolist(), sparse.max()) == ([[10, 10]], 10)


@given(st.integers(0, 999), st.integers(4, 90), st.integers(4, 90))
def test_resized_points_are_never_blended_or_duplicated(seed, height, width):
    torch.manual_seed(seed)
    sparse = (torch.randperm(600) + 1.0).view(20, 30) * (torch.rand(20, 30) < 0.1)
    before, after = (values[values > 0].tolist() for values in (sparse, resize_sparse(sparse, (height, width))))
    assert len(set(after)) == len(after)
    assert set(after) == set(before) if height >= 20 and width >= 30 else set(after) <= set(before)


@given(st.integers(4, 90), st.integers(4, 90))
def test_holes_never_blend_into_values(height, width):
    torch.manual_seed(0)
    resized = resize_depth(3.0 * (torch.rand(1, 1, 20, 30) < 0.6), (height, width))
    assert ((resized == 0) | ((resized - 3).abs() < 1e-4)).all()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(tmp_path / "a") as partial:
        partial.write_text("half of the n")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
