"""Fonts for names in scripts that Matplotlib's own font lacks."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

FONT = "DejaVu Sans"


def add_fallback_fonts(figure: Figure) -> None:
    for text in figure.findobj(Text):
        families = sorted({_family_with(char) for char in text.get_text()} - {FONT})
        if families:
            text.set_fontfamily([FONT, *families])
            text.set_fontweight("normal")  # such fonts often come in no other weight


@cache
def _family_with(char: str) -> str:
    if char.isascii():
        return FONT
    installed = sorted(
        (font for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name),
        key=lambda font: (font.name != FONT, "Sans" not in font.name, font.name, font.fname),
    )
    for font in installed:
        with suppress(OSError, RuntimeError):  # Matplotlib's list outlives fonts that are removed
            if FT2Font(font.fname).get_char_index(ord(char)):
                return font.name
    return FONT
