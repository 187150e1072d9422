"""Pictures in the form in which the page holds them."""

import base64
import io

from PIL import Image

FIGURE_QUALITY = 88
WEBP_EFFORT = 2  # of 6; more saves few bytes and takes much longer


def base64_webp(picture: Image.Image, quality: int = FIGURE_QUALITY) -> str:
    content = io.BytesIO()
    picture.convert("RGB").save(content, "WEBP", quality=quality, method=WEBP_EFFORT)
    return base64.b64encode(content.getbuffer()).decode()
