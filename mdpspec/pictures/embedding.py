"""Pictures inside HTML. As images, nothing in them can run or clash with the page."""

import base64
import html
from typing import NamedTuple

from mdpspec.pictures.captions import Caption


class Box(NamedTuple):
    """Where a state is, in shares of the picture's size from its top left corner."""

    state: int
    left: float
    top: float
    right: float
    bottom: float


def image_tag(svg: bytes, caption: Caption) -> str:
    words = " ".join([f"{caption.title}.", caption.subtitle, caption.warning, *caption.notes])
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return f'<img alt="{html.escape(words)}" style="max-width:100%" src="{source}">'
