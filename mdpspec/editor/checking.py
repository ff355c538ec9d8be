"""All that is wrong with a text, as data."""

from mdpspec.diagnostics import Diagnostic, Source, SpecError
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.model.options import LoadOptions
from mdpspec.syntax.aftermath import independent
from mdpspec.syntax.parser import parse_recovering
from mdpspec.syntax.tree import Spec


def check(text: str, *, explore: bool = True, limits: Limits = DEFAULT_LIMITS) -> list[Diagnostic]:
    """Every error and warning for a spec, in the order of the text. Never raises for any text.

    Without `explore` no state is visited, which is quick for a model of any size, but misses the
    faults that only some state shows.
    """
    source = Source(text=text)
    spec, mistakes = parse_recovering(source, limits)
    return diagnose(spec, mistakes, source, LoadOptions(limits=limits), explore)


def diagnose(
    spec: Spec, mistakes: list[Diagnostic], source: Source, options: LoadOptions, explore: bool
) -> list[Diagnostic]:
    """The syntax `mistakes` of a parsed text, and all others that do not follow from them."""
    from mdpspec.build.build import analyze, build

    try:
        if explore and not mistakes:
            found = list(build(spec, source, options).warnings)
        else:
            found = analyze(spec, source, options)
    except SpecError as error:
        found = list(error.diagnostics)
    if mistakes:
        found = mistakes + independent(found, spec, mistakes, source)
    return sorted(found, key=lambda diagnostic: diagnostic.span or ())
