"""The few rules that lose least, given what each choice costs."""

from collections.abc import Sequence

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices, entries_of
from mdpspec.policy.rules.boxes import Boxes
from mdpspec.policy.rules.catalogue import MOST_SAMPLED, Catalogue
from mdpspec.policy.rules.lines import Line, Template, inside

TEMPLATES_TRIED = 4
MOST_ROWS = 8_000
MOST_ROUNDS = 4
MOST_REPAIRS = 3
SUGGESTION_COST = 200_000
IMPROVEMENT = 1 - 1e-6


def fitted(
    catalogue: Catalogue, boxes: Boxes, costs: Floats, weights: Floats, count: int
) -> tuple[list[Line], Indices] | None:
    """Up to `count` lines with a small weighted sum of `costs`, and their choice in each row.

    `costs` are by choice and `weights` by row. None if the lines found fail in some state.
    """
    rows = _sample(weights)
    for _ in range(MOST_REPAIRS):
        lines = _Fit(catalogue, boxes, costs, weights, rows).lines(count)
        choices = catalogue.followed(lines, catalogue.rows)
        failing = np.flatnonzero(choices < 0).astype(np.int32)
        if not len(failing):
            return lines, choices
        if np.isin(failing, rows).all():
            break
        rows = np.union1d(rows, failing[:: len(failing) // MOST_ROWS + 1])
    return None


def _sample(weights: Floats) -> Indices:
    """The weightiest rows, and some from everywhere."""
    if len(weights) <= MOST_ROWS:
        return np.arange(len(weights), dtype=np.int32)
    heavy = np.argsort(-weights, kind="stable")[: MOST_ROWS // 2]
    spread = np.random.default_rng(0).integers(len(weights), size=MOST_ROWS // 2)
    return np.union1d(heavy, spread).astype(np.int32)


class _Fit:
    """Lines are added on top, and each is fitted again between the others while that helps."""

    def __init__(
        self, catalogue: Catalogue, boxes: Boxes, costs: Floats, weights: Floats, rows: Indices
    ) -> None:
        self.catalogue, self.boxes, self.rows = catalogue, boxes, rows
        self._costs, self._weights = costs, weights[rows]
        own = entries_of(catalogue.starts, rows)
        self._best = own[costs[own] == 0]
        # Naming an action that is not offered is worse than all that offered ones can lose.
        self._failure = 2 * float(costs[own].max() * self._weights.sum()) or 1.0
        self._known: dict[Template, Floats] = {}

    def lines(self, count: int) -> list[Line]:
        usual = self._suggested(self._weights)
        # The least and the most that a state offers are often offered everywhere.
        extremes = self.catalogue.starts[self.rows], self.catalogue.starts[self.rows + 1] - 1
        safe = [each for ends in extremes for each in self.catalogue.suggested(ends, 2)]
        alone = min(usual + safe, key=lambda template: self._losses(template).sum())
        found = [self._grown(default, count) for default in dict.fromkeys([alone, usual[0]])]
        return min(found, key=lambda lines: (self._total(lines), len(lines)))

    def _grown(self, default: Template, count: int) -> list[Line]:
        lines = [Line(default)]
        while len(lines) < count and not self.boxes.effort.is_spent:
            places = dict.fromkeys([0, len(lines) - 1])
            longer = min((self._with_line(lines, place) for place in places), key=self._total)
            if self._total(longer) >= self._total(lines) * IMPROVEMENT:
                break
            lines = longer
        return self._refined(lines)

    def _refined(self, lines: list[Line]) -> list[Line]:
        for _ in range(MOST_ROUNDS):
            before = self._total(lines)
            lines = self._with_default(lines[:-1], lines[-1].template)
            for place in reversed(range(len(lines) - 1)):
                if self.boxes.effort.is_spent:
                    return lines
                others = lines[:place] + lines[place + 1 :]
                refitted = self._with_line(others, place, lines[place])
                lines = min(others, lines, refitted, key=self._total)
            if self._total(lines) >= before * IMPROVEMENT:
                break
        return lines

    def _with_default(self, lines: list[Line], old: Template) -> list[Line]:
        reached = self._reached(lines)
        templates = [old, *self._suggested(self._weights * reached)]
        return [*lines, Line(min(templates, key=lambda each: self._losses(each)[reached].sum()))]

    def _with_line(self, lines: list[Line], place: int, old: Line | None = None) -> list[Line]:
        reached = self._reached(lines[:place])
        losses = self._following(lines[place:]) * reached
        best, most = None, 0.0
        for template in dict.fromkeys([*([old.template] if old else []), *self._suggested(losses)]):
            gains = (losses - self._losses(template))[reached]
            if gains[gains > 0].sum() <= most:
                continue
            rows = self.rows[reached]
            large = gains >= gains[gains > 0].mean() / 2
            seeds = [(), self.boxes.pure(rows[large], rows[gains < 0])]
            for seed in [*seeds, old.box] if old and template == old.template else seeds:
                gain, box = self.boxes.richest(seed, rows, gains)
                if gain * IMPROVEMENT > most and box:
                    best, most = Line(template, box), gain
        return [*lines[:place], best, *lines[place:]] if best else lines

    def _suggested(self, importance: Floats) -> list[Template]:
        """Templates for the best choices of rows drawn by their importance."""
        self.boxes.effort.spend(SUGGESTION_COST)
        chances = importance[np.searchsorted(self.rows, self.catalogue.choice_rows[self._best])]
        if not chances.any():
            return []
        drawn = np.random.default_rng(0).choice(self._best, MOST_SAMPLED, p=chances / chances.sum())
        return self.catalogue.suggested(drawn, TEMPLATES_TRIED)

    def _losses(self, template: Template) -> Floats:
        if template not in self._known:
            choices = self.catalogue.choices(template, self.rows)
            losses = self._weights * self._costs[choices]
            self._known[template] = np.where(choices < 0, self._failure, losses)
        return self._known[template]

    def _reached(self, lines: Sequence[Line]) -> Flags:
        reached = np.ones(len(self.rows), np.bool_)
        for line in lines:
            reached &= ~inside(line.box, self.rows)
        return reached

    def _following(self, lines: Sequence[Line]) -> Floats:
        self.boxes.effort.spend(len(lines) * len(self.rows))
        losses = self._losses(lines[-1].template)
        for line in reversed(lines[:-1]):
            losses = np.where(inside(line.box, self.rows), self._losses(line.template), losses)
        return losses

    def _total(self, lines: Sequence[Line]) -> float:
        return float(self._following(lines).sum())
