"""From light to a camera's picture: exposure, white balance, blur, noise and compression."""

import cv2
import numpy as np

# Each picture draws its own value from these ranges.
MEAN_BRIGHTNESS = (0.15, 0.42)  # what the exposure aims for, before gamma
BLUR_PIXELS = (0.45, 0.9)
GAMMA = (0.42, 0.62)
NOISE_LEVELS = (0, 4)  # the standard deviation, of 255
JPEG_QUALITY = (65, 99)

METERING_STEP = 4  # pixels between those that set the exposure
METERING_FLOOR = 0.02  # limits the gain in a dark scene
WARMTH_DIRECTION = (1, 0, -1.3)  # how warmer light changes the logarithms of red, green and blue
BLACK_LEVEL = 1e-5


def develop(colour: np.ndarray, rng: np.random.Generator, blur_pixels: tuple[float, float] = BLUR_PIXELS) -> np.ndarray:
    """Linear float32 (H, W, 3) light as a uint8 picture."""
    metered = float(np.minimum(colour[::METERING_STEP, ::METERING_STEP], 1).mean())
    exposure = rng.uniform(*MEAN_BRIGHTNESS) / (metered + METERING_FLOOR)
    warmth = rng.normal(0.04, 0.09)
    colour_cast = rng.normal(0, 0.03, 3)
    white_balance = np.exp(warmth * np.array(WARMTH_DIRECTION) + colour_cast)

    exposed = cv2.GaussianBlur(colour, (0, 0), rng.uniform(*blur_pixels))
    exposed *= (exposure * white_balance).astype(np.float32)
    picture = exposed.clip(BLACK_LEVEL, 1) ** rng.uniform(*GAMMA) * 255
    grey_noise = rng.standard_normal((*picture.shape[:2], 1), np.float32)
    picture += grey_noise * rng.uniform(*NOISE_LEVELS)

    settings = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(*JPEG_QUALITY))]
    _, encoded = cv2.imencode(".jpg", picture.clip(0, 255).astype(np.uint8), settings)
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
