"""A model or a policy in Graphviz's DOT language. Writing it needs no Graphviz."""

import html
import math
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdpspec.diagnostics import counted
from mdpspec.model.model import Model
from mdpspec.pictures import colors
from mdpspec.pictures.captions import Caption, caption_of, label, model_of, number, payment
from mdpspec.pictures.choices import Role, drawn_weights
from mdpspec.pictures.colors import FAINT, INK, MUTED, Shading
from mdpspec.pictures.embedding import Box
from mdpspec.pictures.graphs.excerpt import ELSEWHERE, Excerpt, Move, Room, excerpt_of
from mdpspec.pictures.graphs.layout import rendered, state_boxes
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.visits import marked_starts
from mdpspec.policy.solution import Solution

FONT = "Helvetica,Arial,sans-serif"
CAPTION_WIDTH = 90
NAME_WIDTH = 22
SWATCHES = 7
BARE = {"shape": "none", "style": "", "margin": 0.04, "width": 0, "height": 0}


class Pen(NamedTuple):
    line: str
    width: float
    text: str
    style: str = "solid"


PENS: dict[Role, Pen] = {
    "chosen": Pen(INK, 2.2, INK),
    "tied": Pen(INK, 1.1, INK, "dashed"),
    "other": Pen(FAINT, 1.0, "#737d89"),
    "offered": Pen("#3d4856", 1.2, INK),
}
MEANINGS = {"chosen": "Bold: chosen.", "tied": "Dashed: tied.", "other": "Faint: not chosen."}


class Drawing(NamedTuple):
    """State n is the node `sn`, with the id `state-n` in SVG."""

    dot: str
    states: list[int]
    arrows: int
    caption: Caption

    def render(self, image_format: str) -> bytes:
        return rendered(self.dot, self.arrows, image_format)

    def render_with_boxes(self, image_format: str, states: list[int]) -> tuple[bytes, list[Box]]:
        svg, wanted = self.render(image_format), set(states)
        return svg, [box for box in state_boxes(svg) if box.state in wanted]


def drawing_of(subject: Model | Solution, options: PictureOptions, room: Room) -> Drawing:
    model, excerpt = model_of(subject), excerpt_of(subject, options, room)
    caption = caption_of(subject, options.title).noting(*excerpt.notes)
    shading = None
    if isinstance(subject, Solution):
        shading = Shading.of(subject, np.array(excerpt.states))
        if model.criterion.horizon:
            left = counted(model.criterion.horizon, "step")
            caption = caption.noting(f"Actions and values are those with {left} left.")
    heading = _heading(caption, _key(model, excerpt, shading))
    lines = [
        _statement("graph", rankdir="LR", nodesep=0.35, ranksep=0.3, pad=0.25, fontname=FONT),
        _statement("graph", label=heading, labelloc="t", labeljust="l"),
        _statement("node", shape="box", style="rounded,filled", margin="0.14,0.07", color=INK),
        _statement("node", fontname=FONT, fontsize=14, width=0.7, height=0.5),
        _statement("edge", fontname=FONT, fontsize=12, arrowsize=0.75),
        *_starts(model, excerpt.states),
        *(_state(model, state, shading) for state in excerpt.states),
        *(line for move in excerpt.moves for line in _move(subject, move)),
    ]
    dot = "\n".join(["digraph mdp {", *(f"  {line}" for line in lines), "}", ""])
    return Drawing(dot, excerpt.states, excerpt.arrows, caption)


class Markup(str):
    """Graphviz's HTML-like text, in which users' names are already escaped."""


def _text(text: str, bold: bool = False, size: int | None = None, color: str = "") -> Markup:
    # Graphviz expands `\N` and its like here too. `]` trips its XML reader in some versions.
    safe = html.escape(text).replace("\\", "\\\\").replace("]", "&#93;")
    safe = f"<b>{safe}</b>" if bold else safe
    font = (f' point-size="{size}"' if size else "") + (f' color="{color}"' if color else "")
    return Markup(f"<font{font}>{safe}</font>" if font else safe)


def _lines(*lines: str) -> Markup:
    return Markup("<br/>".join(line for line in lines if line))


def _statement(subject: str, **attributes: object) -> str:
    settings = (
        f"{name}=<{value}>" if isinstance(value, Markup) and value else f'{name}="{value}"'
        for name, value in attributes.items()
    )
    return f"{subject} [{', '.join(settings)}];"


def _state(model: Model, state: int, shading: Shading | None) -> str:
    name = model.states[state]
    parts = textwrap.wrap(label(name, 120), NAME_WIDTH) if len(name) > NAME_WIDTH else [label(name)]
    fill, value = colors.UNSHADED, ""
    if shading:
        fill, value = shading.color(shading.values[state]), shading.text(shading.values[state])
    elif model.terminal_values[state]:
        value = payment(model.terminal_values[state], model)
    return _statement(
        f"s{state}",
        id=f"state-{state}",
        label=_lines(*(_text(part, bold=True) for part in parts), value and _text(value, size=12)),
        fillcolor=fill,
        fontcolor=colors.ink_on(fill),
        peripheries=2 if model.is_terminal[state] else 1,
    )


def _starts(model: Model, states: list[int]) -> Iterator[str]:
    for state in np.intersect1d(marked_starts(model), states):
        chance = model.start_probabilities[state]
        text = _text("start" if chance == 1 else f"start {_chance(chance)}", size=12, color=MUTED)
        yield _statement(f"start{state}", label=text, **BARE)
        yield _statement(f"start{state} -> s{state}", color=MUTED, arrowhead="vee", weight=4)


def _move(subject: Model | Solution, move: Move) -> Iterator[str]:
    """A sure action is one arrow. A chancy one leads to a dot, from which its outcomes fan out."""
    model, weights = model_of(subject), drawn_weights(subject)
    pen, source = PENS[move.role], f"s{move.state}"
    ink = {"color": pen.line, "fontcolor": pen.text, "style": pen.style}
    pull = 3 if move.role == "chosen" else 1
    rewards = {outcome.reward for outcome in move.outcomes}
    shared = rewards.pop() if len(rewards) == 1 else None
    name = label(model.action_name(move.choice))
    if weights is not None and 0 < weights[move.choice] < 1:
        name += f" ({_chance(weights[move.choice])})"
    # The spaces keep a label clear of the boxes and arrowheads beside it.
    text = _lines(_text(f" {name} ", move.role in {"chosen", "offered"}), _paid(model, shared))
    if len(move.outcomes) > 1:
        dot = f"c{move.choice}"
        yield _statement(dot, shape="point", width=0.11, height=0.11, color=pen.line)
        yield _statement(
            f"{source} -> {dot}", label=text, dir="none", penwidth=pen.width, weight=2 * pull, **ink
        )
        source = dot
    for outcome in move.outcomes:
        target, width = f"s{outcome.state}", pen.width
        if outcome.state == ELSEWHERE:
            target = f"rest{move.choice}"
            yield _statement(target, label="…", **BARE, fontcolor=pen.text)
        if len(move.outcomes) > 1:
            own = _paid(model, outcome.reward if shared is None else None)
            text = Markup(f" {', '.join(filter(None, [_chance(outcome.probability), own]))} ")
            width = round(max(0.8, pen.width * math.sqrt(outcome.probability)), 2)
        yield _statement(f"{source} -> {target}", label=text, penwidth=width, weight=pull, **ink)


def _paid(model: Model, reward: float | None) -> str:
    return payment(reward, model) if reward and not math.isnan(reward) else ""


def _chance(probability: float) -> str:
    """As a percentage, which cannot be taken for a reward, and never rounded up to certainty."""
    digits = 3
    while probability < 1 and digits < 15 and number(100 * probability, digits) == "100":
        digits += 1
    return f"{number(100 * probability, digits)}%"


def _heading(caption: Caption, key: str) -> Markup:
    def wrapped(text: str, color: str, bold: bool = False) -> list[str]:
        return [_text(each, bold, 12, color) for each in textwrap.wrap(text, CAPTION_WIDTH)]

    lines = [
        _text(caption.title, True, 18, INK),
        *wrapped(caption.subtitle, MUTED),
        *wrapped(caption.warning, colors.WARNING, bold=True),
        *wrapped(" ".join(caption.notes), MUTED),
        key,
    ]
    rows = "".join(f'<tr><td align="left">{line}</td></tr>' for line in lines if line)
    gap = '<tr><td height="10"></td></tr>'
    return Markup(f'<table border="0" cellspacing="0" cellpadding="2">{rows}{gap}</table>')


def _key(model: Model, excerpt: Excerpt, shading: Shading | None) -> str:
    scale, meanings = "", []
    if shading and shading.low < shading.high:
        shades = (colors.blend(shading.ramp, each) for each in np.linspace(0, 1, SWATCHES))
        scale = _text(
            f"{shading.name.capitalize()}: {shading.text(shading.low)} ", False, 12, MUTED
        )
        scale += "".join(_text("█", False, 12, shade) for shade in shades)
        meanings.append(f" {shading.text(shading.high)}.")
    elif shading:
        meanings.append(f"Under each name: its {shading.name}.")
    roles = {move.role for move in excerpt.moves}
    if len(roles) > 1:
        meanings += [meaning for role, meaning in MEANINGS.items() if role in roles]
    if model.is_terminal[excerpt.states].any():
        meanings.append("Double border: terminal.")
    return scale + _text(" ".join(meanings), False, 12, MUTED) if meanings else ""
