"""A spec in mdpspec's own language, parsed and ready to build."""

from dataclasses import dataclass

from mdpspec.build.build import analyze, build
from mdpspec.diagnostics import Source, raise_errors
from mdpspec.formats.common import refuse_reward
from mdpspec.limits import Limits
from mdpspec.model.model import Model
from mdpspec.model.options import LoadOptions
from mdpspec.syntax.aftermath import independent
from mdpspec.syntax.parser import parse_recovering
from mdpspec.syntax.tree import Param, Spec


@dataclass(frozen=True)
class SpecFile:
    spec: Spec
    source: Source

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(each.name.text for each in self.spec.statements if isinstance(each, Param))

    def __call__(self, options: LoadOptions) -> Model:
        refuse_reward(options, "a spec")
        return build(self.spec, self.source, options)


def opened(source: Source, limits: Limits) -> SpecFile:
    spec, diagnostics = parse_recovering(source, limits)
    if any(found.severity == "error" for found in diagnostics):
        later = analyze(spec, source, LoadOptions(limits=limits))
        diagnostics += independent(later, spec, diagnostics, source)
    raise_errors(diagnostics, source)
    return SpecFile(spec, source)
