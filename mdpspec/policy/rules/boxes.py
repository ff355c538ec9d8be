"""Finding the condition of one rule."""

from collections.abc import Sequence

import numpy as np

from mdpspec.model.arrays import Floats, Indices, owners_of, starts_of
from mdpspec.policy.rules.features import Feature, Integers
from mdpspec.policy.rules.lines import Box, Test, inside

PASS_OVERHEAD = 10_000  # what setting up a pass costs, in array elements
DERIVED_MERIT = 0.9  # a sum or difference must earn its length
WORTH_A_TEST = 1.03
MOST_TESTS = 3
MOST_ADJUSTMENTS = 6


class Effort:
    """A limit on work that is counted, not timed, so that every machine finds the same rules."""

    def __init__(self, elements: float) -> None:
        self.left = elements

    def spend(self, elements: float) -> None:
        self.left -= elements + PASS_OVERHEAD

    @property
    def is_spent(self) -> bool:
        return self.left <= 0


class Boxes:
    """Each value of each feature has a bin, so that one pass weighs all possible tests."""

    def __init__(self, features: Sequence[Feature], row_count: int, effort: Effort) -> None:
        self.features = features
        self.effort = effort
        self._starts = starts_of(np.array([len(each.values) for each in features], np.int32))
        self._owners = owners_of(self._starts)
        self._bins = np.empty((row_count, len(features)), np.int32)
        for column, feature in enumerate(features):
            self._bins[:, column] = feature.ranks + self._starts[column]
        self._is_ordered = np.array([each.is_ordered for each in features], np.bool_)
        self._merit = np.array([DERIVED_MERIT if each.is_derived else 1.0 for each in features])

    def pure(self, wanted: Indices, banned: Indices) -> Box:
        """A box with many wanted rows and no banned one, grown by information gain as in FOIL."""
        tests: dict[Feature, Test] = {}
        held, rivals = wanted, banned
        while len(rivals):
            test = self._most_telling(held, rivals)
            held, rivals = held[test.holds(held)], rivals[test.holds(rivals)]
            if test.feature in tests:
                old = tests[test.feature].ranks
                both = range(max(old[0], test.ranks[0]), min(old[-1], test.ranks[-1]) + 1)
                test = Test(test.feature, both)
            tests[test.feature] = test
        return self._widened(tuple(tests.values()), wanted, banned)

    def _counts(self, rows: Indices) -> Integers:
        self.effort.spend(len(rows) * len(self.features) + len(self._owners))
        return np.bincount(self._bins.take(rows, axis=0).ravel(), minlength=len(self._owners))

    def _most_telling(self, held: Indices, rivals: Indices) -> Test:
        good, bad = self._counts(held), self._counts(rivals)
        bins = np.flatnonzero(good)
        owners = self._owners[bins]

        def passing(counts: Integers, total: int) -> Integers:
            """Rows up to each bin, from it on, and in it."""
            up_to = np.cumsum(counts)[bins] - owners * np.int64(total)
            return np.array([up_to, total - up_to + counts[bins], counts[bins]])

        kept, missed = passing(good, len(held)), passing(bad, len(rivals))
        gains = kept * np.log(kept / (kept + missed) * (1 + len(rivals) / len(held)))
        gains *= self._merit[owners]
        gains[missed == len(rivals)] = -np.inf
        gains[:2, ~self._is_ordered[owners]] = -np.inf
        side, place = divmod(int(gains.argmax()), len(bins))
        feature, rank = self.features[owners[place]], int(bins[place] - self._starts[owners[place]])
        sides = range(rank + 1), range(rank, len(feature.values)), range(rank, rank + 1)
        return Test(feature, sides[side])

    def _widened(self, box: Box, wanted: Indices, banned: Indices) -> Box:
        """Drop the tests that the others make needless, and stretch the rest."""
        for test in sorted(box, key=lambda test: -test.length):
            others = tuple(other for other in box if other.feature is not test.feature)
            self.effort.spend((len(wanted) + len(banned)) * len(box))
            barred = test.feature.ranks[banned[inside(others, banned)]]
            useful = test.feature.ranks[wanted[inside(others, wanted)]]
            box = (*others, _stretched(test, useful, barred)) if len(barred) else others
        return box

    def richest(self, seed: Box, rows: Indices, gains: Floats) -> tuple[float, Box]:
        """A box with a large total gain, found by resetting one test at a time."""
        box, total = seed, float(gains[inside(seed, rows)].sum())
        for _ in range(MOST_ADJUSTMENTS):
            tested = [test.feature for test in box]
            features = tested if len(box) >= MOST_TESTS else self.features
            offers = [self._reset(box, feature, rows, gains) for feature in features]
            offer = max(offers, key=_net_worth, default=(total, box))
            if _net_worth(offer) <= _net_worth((total, box)):
                break
            total, box = offer
        return total, box

    def _reset(self, box: Box, feature: Feature, rows: Indices, gains: Floats) -> tuple[float, Box]:
        others = tuple(test for test in box if test.feature is not feature)
        self.effort.spend(len(rows) * (len(box) + 1) + len(feature.values))
        held = inside(others, rows)
        met = feature.ranks[rows[held]]
        sums = np.bincount(met, gains[held], len(feature.values)).astype(np.float64)
        ranks = _richest_run(sums) if feature.is_ordered else _richest_set(sums)
        total = float(sums[np.array(ranks)].sum())
        return total, others if len(ranks) == len(sums) else (*others, Test(feature, ranks))


def _stretched(test: Test, useful: Indices, barred: Indices) -> Test:
    """The widest test that takes no barred rank, and stops at a useful one where it must stop."""
    feature, within = test.feature, test.ranks[0]
    if not feature.is_ordered:
        return Test(feature, tuple(np.setdiff1d(useful, barred).tolist()))
    within = useful[useful >= within].min()
    below, above = barred[barred < within], barred[barred > within]
    first = useful[useful > below.max()].min() if len(below) else 0
    last = useful[useful < above.min()].max() if len(above) else len(feature.values) - 1
    return Test(feature, range(int(first), int(last) + 1))


def _net_worth(offer: tuple[float, Box]) -> float:
    total, box = offer
    return total / float(WORTH_A_TEST ** sum(test.length for test in box))


def _richest_run(sums: Floats) -> range:
    before = np.append(0.0, np.cumsum(sums))
    stop = int((before[1:] - np.minimum.accumulate(before[:-1])).argmax()) + 1
    first = stop - 1 - int(before[:stop][::-1].argmin())
    # An end that costs nothing to leave open is one comparison less.
    return range(
        0 if before[first] >= 0 else first, len(sums) if before[-1] >= before[stop] else stop
    )


def _richest_set(sums: Floats) -> tuple[int, ...]:
    if sums.min() >= 0:
        return tuple(range(len(sums)))
    return tuple(np.flatnonzero(sums > 0).tolist()) or (int(sums.argmax()),)
