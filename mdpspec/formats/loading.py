"""From a file or text, in any format, to a `Model`."""

from collections.abc import Callable, Mapping
from functools import partial

from mdpspec import files
from mdpspec.diagnostics import Source, UsageError, raise_errors
from mdpspec.files import FilePath
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.model.criterion import CriterionChoice
from mdpspec.model.model import Model
from mdpspec.model.options import LoadOptions

Builder = Callable[[LoadOptions], Model]


def load(
    path: FilePath,
    *,
    params: Mapping[str, object] | None = None,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    reward: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """The model in a file of any format that mdpspec reads; `-` is standard input."""
    criterion = CriterionChoice(discount, horizon, average)
    return load_with(path, LoadOptions(params or {}, criterion, limits, reward))


def loads(
    text: str,
    *,
    name: str = "<text>",
    params: Mapping[str, object] | None = None,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    reward: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """The model that `text` describes. `name` stands for it in messages."""
    options = LoadOptions(params or {}, CriterionChoice(discount, horizon, average), limits, reward)
    return _opened_spec(Source(name, text), limits)(options)


def load_with(path: FilePath, options: LoadOptions) -> Model:
    return opened(path, options.limits)(options)


def opened(path: FilePath, limits: Limits = DEFAULT_LIMITS) -> Builder:
    """Read and parse once. The result builds the model under any options, and can be pickled."""
    return _opened_spec(files.read_source(path, limits), limits)


def _opened_spec(source: Source, limits: Limits) -> Builder:
    from mdpspec.build.build import build
    from mdpspec.syntax.parser import parse_recovering

    spec, diagnostics = parse_recovering(source, limits)
    raise_errors(diagnostics, source)
    return partial(_built, partial(build, spec, source))


def _built(build: Builder, options: LoadOptions) -> Model:
    if options.reward is not None:
        raise UsageError("`--reward` picks a reward model of a PRISM or JANI file; a spec has one.")
    return build(options)
