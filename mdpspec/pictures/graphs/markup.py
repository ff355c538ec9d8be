"""DOT's statements and its HTML-like labels, in which users' names stay text."""

import html
import textwrap

from mdpspec.pictures import colors
from mdpspec.pictures.captions import Caption
from mdpspec.pictures.colors import INK, MUTED

CAPTION_WIDTH = 90


class Markup(str):
    """Graphviz's HTML-like text, in which users' names are already escaped."""


def escaped(text: str, bold: bool = False, size: int | None = None, color: str = "") -> Markup:
    # Graphviz expands `\N` and its like here too. `]` trips its XML reader in some versions.
    safe = html.escape(text).replace("\\", "\\\\").replace("]", "&#93;")
    safe = f"<b>{safe}</b>" if bold else safe
    font = (f' point-size="{size}"' if size else "") + (f' color="{color}"' if color else "")
    return Markup(f"<font{font}>{safe}</font>" if font else safe)


def stacked(*lines: str) -> Markup:
    return Markup("<br/>".join(line for line in lines if line))


def statement(subject: str, **attributes: object) -> str:
    settings = (
        f"{name}=<{value}>" if isinstance(value, Markup) and value else f'{name}="{value}"'
        for name, value in attributes.items()
    )
    return f"{subject} [{', '.join(settings)}];"


def padded(text: str) -> Markup:
    """An arrow's label, kept clear of its line."""
    return Markup(text and f'<table border="0" cellpadding="1"><tr><td>{text}</td></tr></table>')


def heading(caption: Caption, key: str) -> Markup:
    def wrapped(text: str, color: str, bold: bool = False) -> list[str]:
        return [escaped(each, bold, 12, color) for each in textwrap.wrap(text, CAPTION_WIDTH)]

    lines = [
        escaped(caption.title, True, 18, INK),
        *wrapped(caption.subtitle, MUTED),
        *wrapped(caption.warning, colors.WARNING, bold=True),
        *wrapped(" ".join(caption.notes), MUTED),
        key,
    ]
    rows = "".join(f'<tr><td align="left">{line}</td></tr>' for line in lines if line)
    gap = '<tr><td height="10"></td></tr>'
    return Markup(f'<table border="0" cellspacing="0" cellpadding="2">{rows}{gap}</table>')
