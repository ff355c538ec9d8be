"""How a notebook shows a model or a solution: its picture, and the first rows of its table."""

import html
from collections.abc import Sequence

from mdpspec.diagnostics import MdpspecError, counted, printable
from mdpspec.model.model import Model
from mdpspec.pictures.captions import caption_of, number, value_name
from mdpspec.pictures.embedding import image_tag
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.views import picture_of
from mdpspec.policy.solution import Solution

MOST_ROWS = 12
MOST_ACTIONS = 6


def model_html(model: Model) -> str:
    rows = [
        (name, _listed([model.action_name(each) for each in model.choices_of(state)]) or "terminal")
        for state, name in enumerate(model.states[:MOST_ROWS])
    ]
    return _display(model, ["state", "actions"], rows, model.state_count)


def solution_html(solution: Solution) -> str:
    rows = [
        (
            name,
            "terminal" if solution.policy[name] is None else str(solution.policy[name]),
            number(solution.values[name], 6),
            _listed(solution.ties[name]),
        )
        for name in solution.model.states[:MOST_ROWS]
    ]
    titles = ["state", "action", value_name(solution), "ties"]
    return _display(solution, titles[: 3 + any(row[3] for row in rows)], rows, len(solution.values))


def _listed(names: list[str]) -> str:
    rest = len(names) - MOST_ACTIONS
    return ", ".join(names[:MOST_ACTIONS]) + f" and {rest:,} more" * (rest > 0)


def _display(
    subject: Model | Solution, titles: list[str], rows: Sequence[Sequence[str]], total: int
) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        texts = (html.escape(printable(cell)) for cell in cells[: len(titles)])
        joined = "".join(f'<{tag} style="text-align:left">{text}</{tag}>' for text in texts)
        return f"<tr>{joined}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    rest = f"<p>And {counted(total - len(rows), 'more state')}.</p>" * (total > len(rows))
    # These classes keep MathJax from reading a name such as `$x$` as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{_picture(subject)}'
        f"<table><thead>{row('th', titles)}</thead><tbody>{body}</tbody></table>{rest}</div>"
    )


def _picture(subject: Model | Solution) -> str:
    try:
        picture = picture_of(subject, PictureOptions())
        return image_tag(picture.render("svg"), picture.caption)
    except MdpspecError as error:
        caption = caption_of(subject)
        return f"<p>{html.escape(f'{caption.subtitle} {caption.warning} {error}')}</p>"
