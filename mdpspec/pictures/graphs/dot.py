"""A model or a policy in Graphviz's DOT language. Writing it needs no Graphviz."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import replace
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
from mdpspec.pictures.graphs.markup import escaped, heading, padded, stacked, statement
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.visits import marked_starts
from mdpspec.policy.solution import Solution

FONT = "Helvetica,Arial,sans-serif"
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
        shading = replace(Shading.of(subject, np.array(excerpt.states)), least_digits=4)
        if model.criterion.horizon:
            left = counted(model.criterion.horizon, "step")
            caption = caption.noting(f"Actions and values are those with {left} left.")
    top = heading(caption, _key(model, excerpt, shading))
    lines = [
        statement("graph", rankdir="LR", nodesep=0.35, ranksep=0.3, pad=0.25, fontname=FONT),
        statement("graph", label=top, labelloc="t", labeljust="l"),
        statement("node", shape="box", style="rounded,filled", margin="0.14,0.07", color=INK),
        statement("node", fontname=FONT, fontsize=14, width=0.7, height=0.5),
        statement("edge", fontname=FONT, fontsize=12, arrowsize=0.75),
        *_starts(model, excerpt.states),
        *(_state(model, state, shading) for state in excerpt.states),
        *(line for move in excerpt.moves for line in _move(subject, move)),
    ]
    dot = "\n".join(["digraph mdp {", *(f"  {line}" for line in lines), "}", ""])
    return Drawing(dot, excerpt.states, excerpt.arrows, caption)


def _state(model: Model, state: int, shading: Shading | None) -> str:
    name = model.states[state]
    parts = textwrap.wrap(label(name, 120), NAME_WIDTH) if len(name) > NAME_WIDTH else [label(name)]
    fill, value = colors.UNSHADED, ""
    if shading:
        fill, value = shading.color(shading.values[state]), shading.text(shading.values[state])
    elif model.terminal_values[state]:
        value = payment(model.terminal_values[state], model)
    return statement(
        f"s{state}",
        id=f"state-{state}",
        label=stacked(
            *(escaped(part, bold=True) for part in parts), value and escaped(value, size=12)
        ),
        fillcolor=fill,
        fontcolor=colors.ink_on(fill),
        peripheries=2 if model.is_terminal[state] else 1,
    )


def _starts(model: Model, states: list[int]) -> Iterator[str]:
    for state in np.intersect1d(marked_starts(model), states):
        chance = model.start_probabilities[state]
        text = escaped("start" if chance == 1 else f"start {_chance(chance)}", size=12, color=MUTED)
        yield statement(f"start{state}", label=text, **BARE)
        yield statement(f"start{state} -> s{state}", color=MUTED, arrowhead="vee", weight=4)


def _move(subject: Model | Solution, move: Move) -> Iterator[str]:
    """A sure action is one arrow. A chancy one leads to a dot, from which its outcomes fan out."""
    model, pen, source = model_of(subject), PENS[move.role], f"s{move.state}"
    ink = {"color": pen.line, "fontcolor": pen.text, "style": pen.style}
    pull = 3 if move.role == "chosen" else 1
    rewards = {outcome.reward for outcome in move.outcomes}
    shared = rewards.pop() if len(rewards) == 1 else None
    text = padded(stacked(_action_name(subject, move), _paid(model, shared)))
    if len(move.outcomes) > 1:
        dot = f"c{move.choice}"
        yield statement(dot, shape="point", width=0.11, height=0.11, color=pen.line)
        yield statement(
            f"{source} -> {dot}", label=text, dir="none", penwidth=pen.width, weight=2 * pull, **ink
        )
        source = dot
    for outcome in move.outcomes:
        target, width = f"s{outcome.state}", pen.width
        if outcome.state == ELSEWHERE:
            target = f"rest{move.choice}"
            yield statement(target, label="…", **BARE, fontcolor=pen.text)
        if len(move.outcomes) > 1:
            own = _paid(model, outcome.reward if shared is None else None)
            text = padded(", ".join(filter(None, [_chance(outcome.probability), own])))
            width = round(max(0.8, pen.width * math.sqrt(outcome.probability)), 2)
        yield statement(f"{source} -> {target}", label=text, penwidth=width, weight=pull, **ink)


def _action_name(subject: Model | Solution, move: Move) -> str:
    """Nothing for "go there", where the arrow says it all."""
    model, weights = model_of(subject), drawn_weights(subject)
    name, targets = model.action_name(move.choice), [each.state for each in move.outcomes]
    is_plain = len(targets) == 1 and targets[0] != ELSEWHERE and model.states[targets[0]] == name
    name = "" if is_plain else label(name)
    if weights is not None and 0 < weights[move.choice] < 1:
        name = f"{name} ({_chance(weights[move.choice])})".lstrip()
    return name and escaped(name, bold=move.role in {"chosen", "offered"})


def _paid(model: Model, reward: float | None) -> str:
    return payment(reward, model) if reward and not math.isnan(reward) else ""


def _chance(probability: float) -> str:
    """As a percentage, which cannot be taken for a reward, and never rounded up to certainty."""
    digits = 3
    while probability < 1 and digits < 15 and number(100 * probability, digits) == "100":
        digits += 1
    return f"{number(100 * probability, digits)}%"


def _key(model: Model, excerpt: Excerpt, shading: Shading | None) -> str:
    scale, meanings = "", []
    if shading and shading.low < shading.high:
        shades = (colors.blend(shading.ramp, each) for each in np.linspace(0, 1, SWATCHES))
        scale = escaped(
            f"{shading.name.capitalize()}: {shading.text(shading.low)} ", False, 12, MUTED
        )
        scale += "".join(escaped("█", False, 12, shade) for shade in shades)
        meanings.append(f" {shading.text(shading.high)}.")
    elif shading:
        meanings.append(f"Under each name: its {shading.name}.")
    roles = {move.role for move in excerpt.moves}
    if len(roles) > 1:
        meanings += [meaning for role, meaning in MEANINGS.items() if role in roles]
    if model.is_terminal[excerpt.states].any():
        meanings.append("Double border: terminal.")
    return scale + escaped(" ".join(meanings), False, 12, MUTED) if meanings else ""
