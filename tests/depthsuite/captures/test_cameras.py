"""Calibration files."""

import numpy as np
import pytest

from depthsuite import InputError
from depthsuite.captures.cameras import read_calibration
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
        "calib_time: 09-Jan-2012 13:57:47\nP_rect_02: 5.0e+01 0 14.5 0 0 60 7.25 0 0 0 1 0\n",
    ],
)
def test_intrinsics_as_people_save_them(tmp_path, text):
    for variant in resavings(text):
        (tmp_path / "k.txt").write_bytes(variant.encode())
        assert np.array_equal(read_calibration(tmp_path / "k.txt").intrinsics, K)


@pytest.mark.parametrize(
    ("text", "message"),
    [("fx:\nfy: 60\ncx: 14.5\ncy: 7.25\n", "no camera"), (KITTI + "R0_rect: 1 0 0 0 1 0 0 0\n", "8 numbers")],
)
def test_incomplete_fields_name_the_cause(tmp_path, text, message):
    (tmp_path / "k.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_calibration(tmp_path / "k.txt")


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
