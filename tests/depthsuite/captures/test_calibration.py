"""Calibration files."""

import numpy as np
import pytest

from depthsuite import InputError
from depthsuite.captures.calibration import read_calibration
from depthsuite.files.orientation import UPRIGHT, Orientation
from tests.depthsuite.files.examples import K, assert_damage_is_reported, resavings

KITTI = "P2: 50 0 14.5 0 0 60 7.25 0 0 0 1 0\nTr_velo_to_cam: 0 -1 0 0 0 0 -1 0 1 0 0 0\n"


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
        "50 0 14.5 0\n0 60 7.25 0\n0 0 1 0\n0 0 0 1\n",
        "1 PINHOLE 20 12 50 60 15 7.75\n",
        '{"width": 20, "height": 12, "intrinsic_matrix": [50, 0, 0, 0, 60, 0, 14.5, 7.25, 1]}\n',
        '{"ppx": 14.5, "ppy": 7.25, "fx": 50, "fy": 60, "model": "distortion.none", "coeffs": [0, 0, 0, 0, 0]}\n',
        "%YAML:1.0\nCamera.type: PinHole\nCamera1.fx: 50\nCamera1.fy: 60\nCamera1.cx: 14.5\nCamera1.cy: 7.25\n",
        "%YAML:1.0\nCamera.fx: 50\nCamera.fy: 60\nCamera.cx: 14.5\nCamera.cy: 7.25\nViewer.PointSize:2\nA: 1\n",
        "fx: 50\nfy: 60\ncx: 14.5\ncy: 7.25\ndistortion: {k1: 0.1, k2: 0, p1: 0, p2: 0}\n",
        "fx_color = 50\nfy_color = 60\nmx_color = 14.5\nmy_color = 7.25\n",
        "cam0:\n  intrinsics: [50, 60, 14.5, 7.25]\n  resolution: [20, 12]\n"
        "cam1:\n  intrinsics: [9, 9, 5, 5]\n  resolution: [10, 10]\n",
        "height: 12\nwidth: 20\nK: [50, 0, 14.5, 0, 60, 7.25, 0, 0, 1]\nroi:\n  height: 0\n  width: 0\n---\n",
        "<s><camera_matrix><rows>3</rows><data>50 0 14.5\n0 60 7.25 0 0 1</data></camera_matrix></s>\n",
        "calib_time: 09-Jan-2012 13:57:47\nP_rect_02: 5.0e+01 0 14.5 0 0 60 7.25 0 0 0 1 0\n",
    ],
)
def test_intrinsics_as_people_save_them(tmp_path, text):
    for variant in resavings(text):
        (tmp_path / "k.txt").write_bytes(variant.encode())
        assert np.array_equal(read_calibration(tmp_path / "k.txt").camera_for((12, 20)).intrinsics, K)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("K: [50, 0, 14.5, 0, 60, 7.25, 0, 0, 1]\nD: [0.1, 0.01, 0.001, 0.0001]", "could be a fisheye"),
        ("{fx: 50, fy: 60, cx: 14.5, cy: 7.25, lens_distortion: [0.1, 0, 0, 0, 0]}", "seems to be distortion"),
        ("fx:\nfy: 60\ncx: 14.5\ncy: 7.25\n", "no camera"),
        (KITTI + "R0_rect: 1 0 0 0 1 0 0 0\n", "8 numbers"),
        ("0.9 1.2 0.5 0.5", "normalised"),
        ("50 60 14.5 7.25 0.1 0.01 0 0 0", "name each number"),
        ("height: 24\nwidth: 40\nK: [50, 0, 14, 0, 60, 7, 0, 0, 1]\nroi: {x_offset: 4, height: 12, width: 20}", "roi"),
        ("1 FOV 20 12 50 60 15 7 0.9", "FOV"),
        ("color: {fx: 50, fy: 50, cx: 9, cy: 6}\ndepth: {fx: 30, fy: 30, cx: 9, cy: 6}", "--camera color or depth"),
        ("K: [50, 0, 9, 0, 50, 6, 0, 0, 1]\nP: [40, 0, 9, 0, 0, 40, 6, 0, 0, 0, 1, 0]", "raw or rectified"),
    ],
)
def test_incomplete_fields_name_the_cause(tmp_path, text, message):
    (tmp_path / "k.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_calibration(tmp_path / "k.txt").camera_for((12, 20))


@pytest.mark.parametrize(
    "text",
    [
        "50 0 14.5\n0 60 7.25\n0 0 1\n",
        "fx: 50\nfy: 60\ncx: 14.5\ncy: 7.25\nheight: 12\nwidth: 20\n",
        '{"fx": 50, "fy": 60, "cx": 14.5, "cy": 7.25}\n',
        "%YAML:1.0\ncamera_matrix: !!opencv-matrix\n  rows: 3\n  data: [50, 0, 14.5, 0, 60, 7.25, 0, 0, 1]\n",
        KITTI + "R0_rect: 1 0 0 0 1 0 0 0 1\n",
    ],
    ids=["matrix", "yaml", "json", "opencv", "kitti"],
)
def test_damaged_calibrations_are_reported(tmp_path, text):
    (tmp_path / "camera.txt").write_text(text)
    assert_damage_is_reported(tmp_path / "camera.txt", read_calibration)


@pytest.mark.parametrize(
    "text",
    [
        "M1: [50, 0, 9, 0, 50, 6, 0, 0, 1]\nM2: [60, 0, 9, 0, 60, 6, 0, 0, 1]\nR: [1, 0, 0, 0, 1, 0, 0, 0, 1]\n"
        "T: [-0.1, 0, 0]",
        "".join(f"Camera{n}.fx: 50\nCamera{n}.fy: 50\nCamera{n}.cx: 9\nCamera{n}.cy: 6\n" for n in "12")
        + "Stereo.T_c1_c2: [1, 0, 0, 0.1, 0, 1, 0, 0, 0, 0, 1, 0]",
    ],
)
def test_a_stereo_file_puts_the_second_camera_to_the_right(tmp_path, text):
    (tmp_path / "k.yaml").write_text(text)
    calibration = read_calibration(tmp_path / "k.yaml")
    left, right = calibration.views
    assert calibration.between(right, left)[:3, 3] == pytest.approx([0.1, 0, 0])


@pytest.mark.parametrize(("centre", "is_of_stored"), [("97 129", True), ("129 97", False)])
def test_the_centre_says_whether_a_camera_is_the_stored_photos(tmp_path, centre, is_of_stored):
    (tmp_path / "k.txt").write_text(f"200 200 {centre}")
    turned = Orientation(transposed=True, flipped=(1,))
    found = read_calibration(tmp_path / "k.txt").orientation_for((192, 256), UPRIGHT, turned)
    assert found == (turned if is_of_stored else UPRIGHT)
