"""Putting the report together."""

import base64
import hashlib
import html
from collections.abc import Iterable
from importlib.resources import files
from string import Template

import numpy as np
import orjson

from mdpspec import __version__, progress
from mdpspec.diagnostics import MdpspecError, counted, printable
from mdpspec.jsonform import spelled
from mdpspec.model.model import Model
from mdpspec.pictures.captions import caption_of, model_of, number, rounded_up, value_name, verdict
from mdpspec.pictures.colors import Shading
from mdpspec.pictures.embedding import Box, image_tag
from mdpspec.pictures.graphs.dot import Drawing
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.report.contents import episodes_of, listed_states, state_records
from mdpspec.pictures.views import picture_of
from mdpspec.policy.solution import Solution, Stage

# Within these, the report finds rules and trains again for its curve without being asked.
MOST_STATES_FOR_RULES = 300
MOST_OUTCOMES = 50_000
MOST_UPDATES = 25_000_000
MOST_RULES = 30
SCRIPTS = ("elements.js", "viewer.js", "inspector.js", "table.js", "episodes.js", "report.js")


def report_page(subject: Model | Solution, options: PictureOptions) -> str:
    progress.report("Writing the report")
    model, picture = model_of(subject), picture_of(subject, options)
    solution = subject if isinstance(subject, Solution) else None
    episodes = episodes_of(solution) if solution else []
    walked = [state for each in episodes for step in each["steps"] for state in (step[0], step[3])]
    states = listed_states(
        subject, walked + (picture.states if isinstance(picture, Drawing) else [])
    )
    boxes: list[Box] = []
    try:
        svg, boxes = picture.render_with_boxes("svg", states)
        image = image_tag(svg, picture.caption)
    except MdpspecError as error:  # the rest of the report is still worth having
        image = _paragraphs([str(error)])
    records, names = state_records(subject, states)
    data = {
        "solved": solution is not None,
        "valueName": solution and value_name(solution),
        "digits": max(6, Shading.of(solution, np.array(states)).digits + 1) if solution else 6,
        "rewardName": "cost" if model.criterion.minimize else "reward",
        "horizon": model.criterion.horizon,
        "total": model.state_count,
        "first": states[0],
        "states": records,
        "names": names,
        "boxes": list(map(tuple, boxes)),
        "episodes": episodes,
    }
    script = "\n".join(map(_asset, SCRIPTS))
    return Template(_asset("report.html")).substitute(
        title=html.escape(caption_of(subject, options.title).title),
        version=__version__,
        style=_asset("report.css"),
        verdict=_verdict(solution) if solution else "",
        facts=_facts(subject),
        notes=_paragraphs(_notes(subject, len(states))),
        picture=image,
        rules=_rules(solution) if solution else "",
        learning=_learning(solution, options) if solution else "",
        data=orjson.dumps(spelled(data)).decode().replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return files("mdpspec.pictures.report").joinpath(name).read_text(encoding="utf-8")


def _paragraphs(texts: Iterable[str]) -> str:
    return "".join(f'<p class="note">{html.escape(printable(text))}</p>' for text in texts)


def _verdict(solution: Solution) -> str:
    text = verdict(solution)
    if solution.optimal:
        loss = number(solution.tolerance, 2)
        text += f" From no state does any policy do better by more than {loss}."
    kind = "proved" if solution.optimal else "unproved"
    return f'<p id="verdict" class="{kind}">{html.escape(text)}</p>'


def _facts(subject: Model | Solution) -> str:
    model = model_of(subject)
    facts = {
        "Goal": str(model.criterion),
        "Size": f"{counted(model.state_count, 'state')}, {counted(model.choice_count, 'choice')}",
    }
    if isinstance(subject, Solution):
        facts[f"{value_name(subject).capitalize()} from the start"] = number(subject.start_value, 6)
        for name, bound in ("Loss", subject.loss_bound), ("Error", subject.error_bound):
            facts[f"{name} bound"] = "none proved" if bound is None else rounded_up(bound)
    return "".join(
        f"<div><dt>{name}</dt><dd>{html.escape(fact)}</dd></div>" for name, fact in facts.items()
    )


def _notes(subject: Model | Solution, listed: int) -> list[str]:
    model = model_of(subject)
    notes = [*model.notes, *(subject.notes if isinstance(subject, Solution) else ())]
    if listed < model.state_count:
        notes.append(
            f"This report describes {listed:,} of {model.state_count:,} states, the most visited "
            f"first, and leaves out the other {model.state_count - listed:,}. "
            "A .csv, .json or .npz file holds them all."
        )
    return notes


def _rules(solution: Solution) -> str:
    """The rules that were asked for, or else those of a small model, if they are short."""
    rules, model = solution.rules, solution.model
    if rules is None and solution.optimal and _is_quick_to_put_in_rules(model):
        from mdpspec.solvers.short_rules import optimal_rules

        found = optimal_rules(solution, MOST_RULES)
        rules = found.text if found else None
    if rules is None:
        return ""
    text = html.escape("\n".join(map(printable, rules.splitlines())))
    return f'<section id="rules"><h2>Rules</h2><pre tabindex="0">{text}</pre></section>'


def _is_quick_to_put_in_rules(model: Model) -> bool:
    return model.state_count <= MOST_STATES_FOR_RULES and model.stored_outcomes <= MOST_OUTCOMES


def _learning(solution: Solution, options: PictureOptions) -> str:
    stages = "".join(f"<li>{_stage(stage)}</li>" for stage in solution.stages)
    updates = sum(int(stage.get("updates") or 0) for stage in solution.stages)
    is_quick = updates <= MOST_UPDATES and solution.model.stored_outcomes <= MOST_OUTCOMES
    curve = ""
    if options.view != "curve" and (solution.history or (solution.retrain and is_quick)):
        from mdpspec.pictures.plots.curves import OWN_SEEDS, own_curve

        plot = own_curve(solution, seeds=OWN_SEEDS if is_quick else 1)
        image = image_tag(plot.render("svg"), plot.caption)
        curve = f'<div class="wide" tabindex="0">{image}</div>'
    elif options.view != "curve" and solution.retrain:
        curve = _paragraphs(["The learning curve would be slow to make. `--view curve` draws it."])
    return f'<section id="learning"><h2>How it was found</h2><ol>{stages}</ol>{curve}</section>'


def _stage(stage: Stage) -> str:
    details = ", ".join(
        f"{name.replace('_', ' ')}: {fact if isinstance(fact, str) else number(fact)}"
        for name, fact in stage.items()
        if name != "method" and fact is not None
    )
    return f"<b>{html.escape(str(stage.get('method')))}</b> {html.escape(details)}"
