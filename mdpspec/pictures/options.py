"""What a caller can ask of a picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from mdpspec.diagnostics import UsageError, did_you_mean

VIEWS = ("auto", "graph", "grid", "steps", "heatmap", "curve")


@dataclass(frozen=True)
class PictureOptions:
    view: str = "auto"
    axes: tuple[str, ...] = ()  # across, then up
    where: Mapping[str, object] = field(default_factory=dict)
    around: str | None = None
    depth: int | None = None
    max_states: int | None = None
    title: str | None = None

    @staticmethod
    def of(**given: Any) -> "PictureOptions":
        """From a caller's keywords, where None is as good as absent and `axes` may be `"x,y"`."""
        known = [each.name for each in fields(PictureOptions)]
        for name in given.keys() - known:
            hint = did_you_mean(name, known, f"The options are {', '.join(known)}.")
            raise UsageError(f"Pictures have no option `{name}`. {hint}")
        given = {name: value for name, value in given.items() if value is not None}
        axes = given.pop("axes", ())
        names = axes.split(",") if isinstance(axes, str) else axes
        return PictureOptions(axes=tuple(str(name).strip() for name in names), **given)

    def __post_init__(self) -> None:
        if self.view not in VIEWS:
            raise UsageError(f"There is no view `{self.view}`. The views are {', '.join(VIEWS)}.")
        if len(self.axes) > 2 or len(set(self.axes)) < len(self.axes):
            raise UsageError("Give one axis or two different ones, such as `--axes x,y`.")
        if not isinstance(self.where, Mapping):
            raise UsageError('`where` must map variables to values, such as {"stock": 3}.')
        for name, least in (("depth", 0), ("max_states", 1)):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int) and count >= least):
                raise UsageError(f"`{name}` must be a whole number from {least} up, not {count!r}.")
        if self.shapes_a_plot and (self.shapes_a_graph or self.view in {"graph", "curve"}):
            raise UsageError("`--axes` and `--where` are for a grid, a step chart or a heat map.")
        if self.shapes_a_graph and self.view not in {"auto", "graph"}:
            raise UsageError("`--around`, `--depth` and `--max-states` are for the graph view.")

    @property
    def shapes_a_plot(self) -> bool:
        return bool(self.axes or self.where)

    @property
    def shapes_a_graph(self) -> bool:
        return (self.around, self.depth, self.max_states) != (None, None, None)
