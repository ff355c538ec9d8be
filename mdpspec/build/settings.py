"""The values that a caller gives to parameters, as expressions."""

from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from mdpspec.build.terms.term import LARGEST
from mdpspec.diagnostics import Span, SpecError, UsageError, did_you_mean
from mdpspec.model.names import composed
from mdpspec.model.options import LoadOptions
from mdpspec.syntax import tree
from mdpspec.syntax.node import unchecked
from mdpspec.syntax.parser import parse_expression


def settings_of(spec: tree.Spec, options: LoadOptions) -> dict[str, tree.Expression]:
    """Each stands at the place of the value that it replaces, for diagnostics to point at."""
    if not options.params:
        return {}
    params = {each.name.text: each for each in spec.statements if isinstance(each, tree.Param)}
    settings = {}
    for given, value in options.params.items():
        name = composed(given)
        if name not in params:
            listed = f"Its parameters are: {', '.join(params)}." if params else "It has none."
            hint = did_you_mean(name, params, listed)
            raise UsageError(f"The spec has no parameter `{name}`. {hint}")
        node = _parsed(name, value, options) if isinstance(value, str) else _literal(name, value)
        settings[name] = _placed(node, params[name].value.span)
    return settings


def _parsed(name: str, text: str, options: LoadOptions) -> tree.Expression:
    try:
        return parse_expression(text, limits=options.limits)
    except SpecError as error:
        cause = error.diagnostics[0]
        message = f"`{name}={text}` is not an expression. {cause.message} {cause.hint or ''}"
        raise UsageError(message.strip()) from None


def _literal(name: str, value: object) -> tree.Expression:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, bool):
        return unchecked(tree.Truth, None, {"value": value})
    if isinstance(value, str):
        return unchecked(tree.Text, None, {"value": composed(value)})
    if isinstance(value, Real) and abs(value) <= LARGEST:  # type: ignore[operator]
        return unchecked(tree.Number, None, {"value": float(value)})
    if isinstance(value, Mapping):
        entries = tuple(
            unchecked(tree.Entry, None, {"key": _literal(name, key), "value": _literal(name, item)})
            for key, item in value.items()
        )
        return unchecked(tree.MapOf, None, {"entries": entries})
    if isinstance(value, list | tuple | range | Set):
        items: Iterable[object] = sorted(value, key=str) if isinstance(value, Set) else value
        return unchecked(tree.ListOf, None, {"items": tuple(_literal(name, i) for i in items)})
    raise UsageError(
        f"The parameter `{name}` cannot be {value!r}: give a finite number, a truth value,"
        " a list, a dict, or the text of an expression."
    )


def _placed(value: Any, span: Span | None) -> Any:
    if type(value) is tuple:
        return tuple(_placed(item, span) for item in value)
    if isinstance(value, tree.Node):
        fields = {name: _placed(field, span) for name, field in vars(value).items()}
        return unchecked(type(value), span, fields)
    return value
