import numpy as np
import pytest
from PIL import Image

from depthsuite.files.masks import read_mask

MASK = np.zeros((32, 48), bool)
MASK[8:24, 16:40] = True
ONES = MASK.astype(np.uint8)


def with_palette(colours, indices=ONES):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(colours)
    return image


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("bits.png", Image.fromarray(MASK)),
        ("ones.png", Image.fromarray(ONES)),
        ("deep.png", Image.fromarray(ONES.astype(np.uint16) * 65535)),
        ("lossy.jpg", Image.fromarray(ONES * 255)),
        ("white_with_alpha.png", Image.fromarray(np.dstack([ONES | 255] * 3 + [ONES * 255]))),
        ("black_with_alpha.png", Image.fromarray(np.dstack([ONES * 0] * 3 + [ONES * 255]))),
        ("colour_map.png", with_palette([68, 1, 84, 253, 231, 37])),
        ("white_first.png", with_palette([255, 255, 255, 0, 0, 0], 1 - ONES)),
    ],
)
def test_masks_as_people_save_them(tmp_path, name, image):
    image.save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name), MASK)


def test_a_bool_array_is_a_mask(tmp_path):
    np.save(tmp_path / "mask.npy", MASK)
    assert np.array_equal(read_mask(tmp_path / "mask.npy"), MASK)
