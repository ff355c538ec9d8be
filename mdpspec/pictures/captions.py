"""The words and numbers that every picture shares."""

import math
from dataclasses import dataclass, replace
from pathlib import PurePath

from mdpspec.diagnostics import printable
from mdpspec.model.model import Model
from mdpspec.policy.evaluation import Evaluation
from mdpspec.policy.solution import Solution

LONGEST_LABEL = 40
LARGEST_PLAIN_DIGITS = 7


@dataclass(frozen=True)
class Caption:
    """What stands above a picture. A `warning` is set in a colour that cannot be missed."""

    title: str
    subtitle: str = ""
    warning: str = ""
    notes: tuple[str, ...] = ()

    def noting(self, *notes: str) -> "Caption":
        return replace(self, notes=(*self.notes, *notes))


def caption_of(subject: Model | Solution, title: str | None = None, kind: str = "") -> Caption:
    model = model_of(subject)
    name = "" if model.source.name.startswith("<") else PurePath(model.source.name).stem
    criterion = str(model.criterion).capitalize()
    if isinstance(subject, Model):
        return Caption(label(title or name or "Model", 80), f"{criterion}.")
    if isinstance(subject, Evaluation) and subject.name != "given":
        kind = kind or f"policy “{subject.name}”"
    kind = kind or ("optimal policy" if subject.optimal else "policy")
    title = label(title or (f"{name}: {kind}" if name else kind[0].upper() + kind[1:]), 80)
    start = f"{value_name(subject).capitalize()} from the start: {number(subject.start_value, 5)}."
    if subject.optimal:
        return Caption(title, f"{criterion}. {start} {verdict(subject)}")
    return Caption(title, f"{criterion}. {start}", warning=verdict(subject))


def model_of(subject: Model | Solution) -> Model:
    return subject if isinstance(subject, Model) else subject.model


def verdict(solution: Solution) -> str:
    loss = solution.loss_bound
    if solution.optimal:
        return "Proved optimal."
    if isinstance(solution, Evaluation) and solution.state_losses.any():
        worst = number(float(solution.state_losses.max()), 3)
        start = number(solution.start_loss, 3)
        return f"Not optimal: it loses {start} from the start, and {worst} in its worst state."
    if loss is None or not math.isfinite(loss):
        return "Not proved optimal: no bound on its loss is known."
    return f"Not proved optimal: it may fall short of the best by up to {rounded_up(loss)}."


def rounded_up(bound: float) -> str:
    """A bound in three digits, which is still a bound."""
    shown = float(f"{bound:.3g}")
    if shown < bound:
        shown += 10.0 ** (math.floor(math.log10(bound)) - 2)
    return number(shown, 3)


def value_name(solution: Solution) -> str:
    """What the values are, and that they are estimates unless they are proved."""
    criterion = solution.model.criterion
    if criterion.average:
        name = "average cost" if criterion.minimize else "average reward"
    else:
        name = "cost" if criterion.minimize else "value"
    is_exact = solution.error_bound is not None and solution.error_bound <= solution.tolerance
    return name if is_exact else f"estimated {name}"


def number(value: float, digits: int = 4) -> str:
    """Rounded to significant digits, but with no exponent for thousands or millions."""
    if math.isnan(value):
        return "?"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    whole_digits = len(f"{abs(value):.0f}")
    if whole_digits <= LARGEST_PLAIN_DIGITS:
        digits = max(digits, whole_digits)
    text = f"{value + 0.0:,.{digits}g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-").replace("-", "−")


def payment(reward: float, model: Model) -> str:
    """A reward as `+3`, or as `cost 3` in a model that reports costs."""
    if model.criterion.minimize:
        return f"cost {number(-reward)}"
    return f"{'+' if reward > 0 else ''}{number(reward)}"


def label(name: str, longest: int = LONGEST_LABEL) -> str:
    """A user's name, on one line and short enough to draw. Names often differ at the end."""
    text = printable(name).replace("\ufffe", "?").replace("\uffff", "?")  # XML forbids these two
    if len(text) <= longest:
        return text if text.strip() else f'"{text}"'
    tail = longest // 3
    return f"{text[: longest - tail - 1]}…{text[-tail:]}"
