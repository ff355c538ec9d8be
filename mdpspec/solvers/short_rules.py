"""`find_rules`: search for a short block of rules, and evaluate each find before trusting it.

Choices that tie one at a time may never make progress together, so only evaluation can tell.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from numbers import Integral

import numpy as np

from mdpspec.diagnostics import MdpspecError, UsageError, counted
from mdpspec.model.arrays import Flags, Indices
from mdpspec.model.names import VariableStates
from mdpspec.policy.episodes import visits
from mdpspec.policy.evaluation import Evaluation
from mdpspec.policy.given import OPTIMAL, Behaviour
from mdpspec.policy.regret import gaps, regrets
from mdpspec.policy.rules.boxes import Boxes, Effort
from mdpspec.policy.rules.catalogue import Catalogue
from mdpspec.policy.rules.covering import covering
from mdpspec.policy.rules.features import features_of
from mdpspec.policy.rules.fitting import fitted
from mdpspec.policy.rules.lines import Line
from mdpspec.policy.rules.result import Rules
from mdpspec.policy.rules.writing import Writer, state_lines
from mdpspec.policy.solution import Solution
from mdpspec.solvers.evaluate import Yardstick, steps_backwards

MOST_LINES = 5_000
LINES_INSTEAD = 12
LINES_A_TEXT_LINE = 4  # neighbours may share a line of text
MOST_RETRIES = 2
STEPS_TRIED = 6
FITTING_ROUNDS = 3
FITTING_EFFORT = 60_000_000
UNVISITED_SHARE = 1e-3
ENDLESS_COST = 100  # how many of the largest finite regrets an infinite one counts for


def find_rules(solution: Solution, max_rules: int | None = None) -> Rules:
    """The shortest `policy optimal:` block found that does as well as `solution`.

    With `max_rules`, the best found of at most that many lines. `loss` is exact either way.
    """
    if not isinstance(solution, Solution):
        raise UsageError("`find_rules` takes a solution: call `mdpspec.solve` first.")
    if max_rules is not None and not (isinstance(max_rules, Integral) and max_rules >= 1):
        raise UsageError(f"The most rules must be a whole number from 1 up, not {max_rules!r}.")
    if np.any((solution.choices < 0) & ~solution.model.is_terminal):
        raise UsageError("Rules cannot express a policy that draws its actions at random.")
    if solution.model.is_terminal.all():
        raise UsageError("Every state is terminal, so there is nothing for rules to decide.")
    finder = _Finder(solution)
    if not isinstance(solution.model.states, VariableStates):
        return finder.by_state(max_rules)
    if max_rules is None:
        return finder.shortest()
    return finder.exact_within(max_rules) or finder.short(max_rules)


def optimal_rules(solution: Solution, most_lines: int) -> Rules | None:
    """An optimal block of at most so many lines, if one is found. Quicker than `find_rules`."""
    model = solution.model
    acting = np.count_nonzero(~model.is_terminal)
    has_variables = isinstance(model.states, VariableStates)
    if not (solution.optimal and acting and (has_variables or acting <= most_lines)):
        return None
    if np.count_nonzero(solution.choices >= 0) < acting:
        return None
    finder = _Finder(solution)
    rules = finder.exact_within(most_lines) if has_variables else finder.by_state(None)
    return rules if rules and rules.optimal else None


class _Finder:
    def __init__(self, solution: Solution) -> None:
        self.model = solution.model
        self.yardstick = Yardstick(self.model, solution.tolerance)
        self.acting = np.flatnonzero(~self.model.is_terminal).astype(np.int32)
        self.regrets = np.maximum(regrets(self.yardstick.optimum), 0.0)
        if solution.schedule is None:
            self.target = self._judged(solution.choices[self.acting])
        else:
            self.target = min(self._stationary(solution), key=_losses)

    def _stationary(self, solution: Solution) -> Iterator[Evaluation]:
        """Under a horizon: policies that ignore the steps left and may still do well."""
        model, schedule = self.model, solution.schedule
        assert schedule is not None
        self.regrets = np.zeros(model.choice_count)
        for _, ranking, choice_values in steps_backwards(model):
            self.regrets += ~ranking.tied * (ranking.values[model.choice_states] - choice_values)
        firsts = model.choice_starts[self.acting]
        least = np.lexsort((self.regrets, model.choice_states))[firsts].astype(np.int32)
        self.regrets -= np.repeat(self.regrets[least], np.diff(model.choice_starts)[self.acting])
        steadiest = self._judged(least)
        yield steadiest
        if not steadiest.optimal:
            for left in np.unique(np.geomspace(1, len(schedule), STEPS_TRIED).round().astype(int)):
                yield self._judged(firsts + schedule[-left, self.acting].astype(np.int32))

    def _judged(self, choices: Indices) -> Evaluation:
        whole = np.full(self.model.state_count, -1, np.int32)
        whole[self.acting] = choices
        return self.yardstick.evaluation(Behaviour(OPTIMAL, whole))

    @cached_property
    def catalogue(self) -> Catalogue:
        assert isinstance(self.model.states, VariableStates)
        return Catalogue(self.model, features_of(self.model.states, self.acting))

    def by_state(self, max_rules: int | None) -> Rules:
        lines = tuple(state_lines(self.model, self.target.choices))
        is_long = max_rules is not None and len(lines) > max_rules
        caveat = "A model without variables needs a line for each state." if is_long else None
        return Rules(lines, self.target, caveat or self._timeless(self.target))

    def shortest(self) -> Rules:
        if rules := self._exact(MOST_LINES):
            return rules
        caveat = f"No exact block of up to {MOST_LINES:,} lines was found."
        return replace(self.short(LINES_INSTEAD), caveat=caveat)

    def exact_within(self, count: int) -> Rules | None:
        exact = self._exact(LINES_A_TEXT_LINE * count)
        return exact if exact and len(exact.lines) <= count else None

    def _exact(self, most_lines: int) -> Rules | None:
        """Rules that do as well as the target. Where ties let them down, ties are given up."""
        target, own = self.target, np.zeros(self.model.choice_count, np.bool_)
        own[target.choices[self.acting]] = True
        good = own | self._harmless()
        for retries in range(MOST_RETRIES + 2):
            found = covering(self.catalogue, good if retries <= MOST_RETRIES else own, most_lines)
            if found is None:
                return None
            rules = self._written(*found)
            values = target.state_values, rules.evaluation.state_values
            lost = self.model.criterion.sign * gaps(*values)
            if rules.optimal or (not target.optimal and lost.max() <= target.tolerance):
                break
            losing = lost > min(target.tolerance, lost.max() / 2)
            strayed = losing & (rules.evaluation.choices != target.choices)
            good &= own | ~strayed[self.model.choice_states]
        return rules

    def _harmless(self) -> Flags:
        """The ties, and the choices that the error of the values cannot tell from ties."""
        optimum, criterion = self.yardstick.optimum, self.model.criterion
        slack = optimum.tolerance * (1 - criterion.discount) / 4
        return self.regrets <= min(slack, 2 * (optimum.error_bound or 0.0))

    def short(self, count: int) -> Rules:
        found = list(self._fits(count))
        if not found:
            raise MdpspecError(
                f"No block of {counted(count, 'line')} was found that gives each state an action "
                "that it offers. Allow more rules."
            )
        return min(found, key=lambda rules: _losses(rules.evaluation))

    def _fits(self, count: int) -> Iterator[Rules]:
        """A rule's loss is its regrets weighted by its own visits, so weights follow the fits."""
        catalogue = self.catalogue
        finite = np.isfinite(self.regrets)
        costs = np.where(finite, self.regrets, ENDLESS_COST * (self.regrets[finite].max() or 1.0))
        weights = np.full(len(self.acting), UNVISITED_SHARE / len(self.acting))
        boxes = Boxes(catalogue.features, len(self.acting), Effort(0))
        latest = self.target
        for _ in range(FITTING_ROUNDS):
            weights += visits(self.model, Behaviour(OPTIMAL, latest.choices))[self.acting]
            boxes.effort.left = FITTING_EFFORT
            found = fitted(catalogue, boxes, costs, weights, count)
            if found is None:
                return
            rules = self._written(*found)
            yield rules
            if np.array_equal(rules.evaluation.choices, latest.choices):
                return
            latest = rules.evaluation

    def _written(self, lines: list[Line], choices: Indices) -> Rules:
        is_target = np.array_equal(choices, self.target.choices[self.acting])
        evaluation = self.target if is_target else self._judged(choices)
        texts = Writer(self.model, self.catalogue.features).lines(lines)
        return Rules(tuple(texts), evaluation, self._timeless(evaluation))

    def _timeless(self, evaluation: Evaluation) -> str | None:
        if self.model.criterion.horizon is None or self.target.optimal or evaluation.optimal:
            return None
        return "The best policy depends on the steps left, which rules cannot read."


def _losses(evaluation: Evaluation) -> tuple[float, float]:
    return evaluation.start_loss, float(evaluation.state_losses.max())
