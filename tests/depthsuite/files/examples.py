"""Contents that the tests of readers share, and ways to resave and to damage them."""

import warnings

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from depthsuite import InputError

K = np.array([[50.0, 0, 14.5], [0, 60, 7.25], [0, 0, 1]])
PHOTO = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
HEADER_BYTES = 200  # a format keeps its structure this near the start or the end of a small file


def resavings(text):
    """The same text as Windows, spreadsheets and people save it."""
    return [text, text.replace("\n", "\r\n"), "\ufeff" + text, "\n" + text.replace("\n", "\n\n"), text.rstrip()]


@st.composite
def damaged(draw, content):
    """``content`` cut short, or with a few bytes replaced."""
    # Hypothesis's own integers favour small and special values, which would mostly damage the first byte.
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    if rng.random() < 0.2:
        return content[: rng.integers(len(content))]
    everywhere = np.arange(len(content))
    places = [everywhere, everywhere[:HEADER_BYTES], everywhere[-HEADER_BYTES:]][rng.integers(3)]
    changed = bytearray(content)
    for place in rng.choice(places, size=rng.integers(1, 4)):
        # A digit leaves a text header readable, with a wrong number in it.
        changed[place] = rng.integers(256) if rng.random() < 0.5 else rng.choice(list(b"0123456789 -"))
    return bytes(changed)


def assert_damage_is_reported(path, read):
    """However the valid file at ``path`` is damaged, ``read`` returns or raises an ``InputError`` that names it."""
    read(path)

    @settings(max_examples=80, derandomize=True, deadline=None, database=None)
    @given(damaged(path.read_bytes()))
    def check(content):
        path.write_bytes(content)
        try:
            read(path)
        except InputError as error:
            assert path.name in str(error)

    with warnings.catch_warnings(action="ignore"):  # decoders warn about the damage that they can read past
        check()
