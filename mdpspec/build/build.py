"""From a syntax tree of either form to a model."""

from mdpspec.build.header import Header
from mdpspec.build.lowering.definitions import EDGE_FORM, RULE_FORM
from mdpspec.build.lowering.values import TooLargeError
from mdpspec.diagnostics import Diagnostic, Source, SpecError
from mdpspec.model.model import Model
from mdpspec.model.options import LoadOptions
from mdpspec.syntax import tree


def build(spec: tree.Spec, source: Source, options: LoadOptions) -> Model:
    """Raises `SpecError` with every mistake in the text, or else those met while exploring."""
    try:
        header = Header(spec, source, options)
        if _has_rules(header):
            from mdpspec.build.rules import build_rules

            return build_rules(header, spec, options)
        return _build_edges(spec, header)
    except TooLargeError as error:
        raise SpecError([error.diagnostic], source) from None


def analyze(spec: tree.Spec, source: Source, options: LoadOptions) -> list[Diagnostic]:
    """The mistakes and warnings that are found without exploring any state."""
    try:
        header = Header(spec, source, options)
        if _has_rules(header):
            from mdpspec.build.lowering.rules import lower

            return list(lower(header).warnings)
        return list(_build_edges(spec, header).warnings)
    except TooLargeError as error:
        return [error.diagnostic]
    except SpecError as error:
        return list(error.diagnostics)


def _build_edges(spec: tree.Spec, header: Header) -> Model:
    from mdpspec.build.edges import build_edges  # networkx is slow to import

    return build_edges(spec, header)


def _has_rules(header: Header) -> bool:
    edge, rule = map(header.definitions.first_of, (EDGE_FORM, RULE_FORM))
    if edge and rule:
        first, second = sorted([edge, rule], key=lambda statement: statement.span or ())
        forms = ("an edge", "the rule") if second is edge else ("a rule", "the edge")
        where = f"line {first.span.line}" if first.span else "another"
        message = f"This is {forms[0]} statement, but {where} is in {forms[1]} form."
        hint = "One file uses one form: states and arrows, or variables and actions."
        mixed = Diagnostic("mixed-forms", message, second.span, hint)
        raise SpecError([*header.diagnostics, mixed], header.source)
    return rule is not None
