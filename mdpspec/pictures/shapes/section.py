"""`Section`: the states that a plot shows, in rows and columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mdpspec.diagnostics import UsageError, counted, did_you_mean
from mdpspec.model.arrays import Flags, Indices
from mdpspec.model.names import Scalar, written
from mdpspec.pictures.captions import label
from mdpspec.pictures.choices import choices_at
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.shapes.coordinates import (
    STATE,
    Coordinate,
    coordinates_of,
    declared_order,
    elements_named,
    joined,
)
from mdpspec.pictures.visits import visits
from mdpspec.policy.solution import Solution

STEPS_LEFT = "steps_left"
MOST_CELLS_A_SIDE = 1_200
MOST_VALUES_OF_AN_ARRAY_AXIS = 64
ACROSS = frozenset({"x", "col", "column", "c", "j"})
DOWNWARD = frozenset({"row", "r", "i"})
UPWARD = frozenset({"y"})
NOWHERE = -1


@dataclass(frozen=True, eq=False)
class Axis:
    coordinate: Coordinate
    places: np.ndarray  # those of the coordinate that are on show, in order

    @property
    def name(self) -> str:
        return self.coordinate.name

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> Scalar:
        return self.coordinate.values[int(self.places[index])]

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The values on show, if they are numbers."""
        values = self.coordinate.values
        if isinstance(values, range):
            return np.asarray(values.start + values.step * self.places)
        is_numeric = all(type(value) in (int, float) for value in values)
        return np.array(values)[self.places] if is_numeric else None

    def reversed(self) -> "Axis":
        return replace(self, places=self.places[::-1])


@dataclass(frozen=True, eq=False)
class Section:
    """With one axis there is one row. `steps` counts those taken, and broadcasts over `states`."""

    solution: Solution
    x: Axis
    y: Axis | None
    states: Indices  # NOWHERE in a cell that holds no state
    steps: np.ndarray
    notes: tuple[str, ...]
    has_clock: bool  # whether the steps left are an axis

    @cached_property
    def filled(self) -> Flags:
        return np.not_equal(self.states, NOWHERE)

    @cached_property
    def choices(self) -> Indices:
        """The policy's choice in each cell; -1 where there is none, or it is drawn."""
        taken = choices_at(self.solution, self.states, self.steps)
        return np.where(self.filled, taken, -1)

    @property
    def terminal(self) -> Flags:
        return self.filled & self.solution.model.is_terminal[self.states]

    @property
    def drawn(self) -> Flags:
        """The cells where the policy draws its action at random."""
        return self.filled & ~self.terminal & (self.choices < 0)

    @property
    def is_first_step(self) -> bool:
        """Values and ties are known only with all steps left."""
        return not self.steps.any()


def section_of(solution: Solution, options: PictureOptions) -> Section:
    model = solution.model
    coordinates = coordinates_of(model)
    if STATE in (*options.axes, *options.where) and not model.states.variables:
        coordinates = [declared_order(model.states)]
    clock = _clock(solution, coordinates)
    known = {each.name: each for each in [*coordinates, *clock]}
    asked = {_named(name, known): value for name, value in options.where.items()}
    spans = {each: span for each, value in asked.items() if (span := each.span_of(value))}
    fixed = {each.name: each.place_of(value) for each, value in asked.items() if each not in spans}
    shown = [_axis_named(name, known) for name in options.axes] or _natural_axes(
        [each for each in coordinates if each.name not in fixed],
        [each for each in clock if each.name not in fixed],
        options.view,
        ~model.is_terminal,
    )
    slots = [slot for each in shown for slot in each.slots]
    for slot in slots:
        if slot in fixed or slots.count(slot) > 1:
            raise UsageError(f"`{slot}` can be on one axis or in `--where`, but only once.")
    hidden = [each for each in coordinates if each.name not in slots]
    inside = np.ones(len(coordinates[0].places), np.bool_)
    for coordinate, span in spans.items():
        if coordinate not in shown:
            raise UsageError(f"`{coordinate.name}` is given a range, so it must be an axis.")
        if coordinate not in clock:
            inside &= (coordinate.places >= span[0]) & (coordinate.places <= span[-1])
    notes = _slice(solution, hidden, fixed, inside)
    step = 0
    if clock and clock[0] not in shown:
        left = fixed.get(clock[0].name, len(clock[0].values) - 1) + 1
        step = len(clock[0].values) - left
        notes.append(f"With {counted(left, 'step')} left.")
    members = np.flatnonzero(inside)
    axes = [_axis(each, None if each in clock else members, spans.get(each)) for each in shown]
    return _laid_out(solution, _thinned(axes, notes), clock, members, step, notes)


def _clock(solution: Solution, coordinates: Sequence[Coordinate]) -> list[Coordinate]:
    """The steps left as a coordinate, under a horizon."""
    if solution.schedule is None or len(solution.schedule) == 1:
        return []
    name = STEPS_LEFT
    while any(each.name == name for each in coordinates):
        name += "_"
    horizon = len(solution.schedule)
    return [Coordinate(name, range(1, horizon + 1), np.arange(horizon), (name,))]


def _named(name: str, known: Mapping[str, Coordinate]) -> Coordinate:
    if name not in known:
        listed = f"This model can be plotted by: {', '.join(known)}."
        raise UsageError(f"There is no variable `{name}`. {did_you_mean(name, known, listed)}")
    return known[name]


def _axis_named(name: str, known: Mapping[str, Coordinate]) -> Coordinate:
    elements = elements_named(name, list(known.values()))
    return joined(name, elements) if elements else _named(name, known)


def _natural_axes(
    free: list[Coordinate], clock: list[Coordinate], view: str, acting: Flags
) -> list[Coordinate]:
    if not free and not clock:
        raise UsageError("`--where` fixes every variable, which leaves nothing to plot.")
    varying = [each for each in free if each.varies] or free[:1]
    varying = [each for each in varying if not _only_marks_the_end(each, acting)] or varying
    widest = sorted(varying, key=lambda each: -len(each.values))
    if view == "steps":
        return [*widest, *clock][:1]
    if len(varying) < 2:
        return [*clock, *varying]
    across = [each for each in varying if each.name.lower() in ACROSS]
    upright = [each for each in varying if each.name.lower() in DOWNWARD | UPWARD]
    if across and upright:
        return [across[0], upright[0]]
    return _halves_of_array(widest[0], free) or widest[:2]


def _only_marks_the_end(coordinate: Coordinate, acting: Flags) -> bool:
    """A flag such as `sold` has one value wherever there is a choice, so it makes a poor axis."""
    places = coordinate.places[acting[: len(coordinate.places)]]
    is_of_a_map = coordinate.name.lower() in ACROSS | DOWNWARD | UPWARD
    return not is_of_a_map and bool((places == places[:1]).all())


def _halves_of_array(element: Coordinate, free: list[Coordinate]) -> list[Coordinate]:
    """Two single elements would show little of an array, so each axis takes a run of them."""
    array = element.name.partition("[")[0]
    elements = elements_named(array, free)
    is_whole = all(each.name == f"{array}[{index}]" for index, each in enumerate(elements))
    run = int(math.log2(MOST_VALUES_OF_AN_ARRAY_AXIS) / math.log2(len(element.values)))
    if len(elements) < 3 or run < 2 or not is_whole:
        return []
    middle = min(run, (len(elements) + 1) // 2)
    runs = (0, middle), (middle, min(2 * middle, len(elements)))
    return [joined(f"{array}[{first}:{stop}]", elements[first:stop]) for first, stop in runs]


def _slice(
    solution: Solution, hidden: list[Coordinate], fixed: Mapping[str, int], inside: Flags
) -> list[str]:
    """Narrow `inside`: each hidden coordinate takes the value asked for, or its most visited."""
    held = {each: fixed[each.name] for each in hidden if each.name in fixed}
    for coordinate, place in held.items():
        inside &= coordinate.places == place
    if not inside.any():
        raise UsageError("No state meets the conditions of `--where`.")
    notes = [f"Where {_conditions(held)}."] if held else []
    free = [each for each in hidden if each not in held and each.varies]
    if free:
        # The small share for every state prefers a full slice among those never visited.
        weights = ((visits(solution) + 1e-12) * ~solution.model.is_terminal)[: len(inside)]
        for coordinate in free:
            places, groups = np.unique(coordinate.places[inside], return_inverse=True)
            held[coordinate] = int(places[np.bincount(groups, weights[inside]).argmax()])
            inside &= coordinate.places == held[coordinate]
        notes = [f"The slice where {_conditions(held)}; `--where` picks another."]
    return notes


def _conditions(held: Mapping[Coordinate, int]) -> str:
    return ", ".join(
        f"{each.name}={label(written(each.values[place]))}" for each, place in held.items()
    )


def _laid_out(
    solution: Solution,
    axes: list[Axis],
    clock: list[Coordinate],
    members: np.ndarray,
    step: int,
    notes: list[str],
) -> Section:
    # Index by column first, as the axes are listed; the steps left repeat the same states.
    states = np.full([1 if each.coordinate in clock else len(each) for each in axes], NOWHERE)
    steps = np.full([1] * len(axes), step)
    cells, on_show = [], np.ones(len(members), np.bool_)
    for index, axis in enumerate(axes):
        if axis.coordinate in clock:
            taken = len(axis.coordinate.values) - 1 - axis.places
            steps = np.moveaxis(taken.reshape([-1] + [1] * (len(axes) - 1)), 0, index)
            cells.append(np.zeros(len(members), np.int64))
            continue
        own = axis.coordinate.places[members]
        cells.append(np.searchsorted(axis.places, own))
        on_show &= axis.places[cells[-1]] == own
    states[tuple(each[on_show] for each in cells)] = members[on_show]
    states = np.broadcast_to(states, [len(each) for each in axes]).astype(np.int32)
    y = axes[1] if len(axes) == 2 else None
    has_clock = any(axis.coordinate in clock for axis in axes)
    states, steps = np.atleast_2d(states.T, steps.T)
    return Section(solution, axes[0], y, states, steps, tuple(notes), has_clock)


def _axis(coordinate: Coordinate, members: np.ndarray | None, span: range | None) -> Axis:
    """All places of the span, so that walls show, unless most would be empty."""
    span = span or range(len(coordinate.values))
    # Judged on all states, so that every slice of a map has the same frame.
    if members is not None and len(span) > 1.5 * len(np.unique(coordinate.places)) + 2:
        return Axis(coordinate, np.unique(coordinate.places[members]).astype(np.int64))
    return Axis(coordinate, np.arange(span.start, span.stop))


def _thinned(axes: list[Axis], notes: list[str]) -> list[Axis]:
    """No more cells than a picture has pixels. A line needs no thinning."""
    thinned = []
    for axis in axes:
        stride = 1 if len(axes) == 1 else math.ceil(len(axis) / MOST_CELLS_A_SIDE)
        if stride > 1:
            notes.append(f"One value of {axis.name} in every {stride:,} is shown.")
        thinned.append(replace(axis, places=axis.places[::-1][::stride][::-1]))
    return thinned
