"""The states, or the actions, of an edge spec: declared, or counted as they appear."""

from collections.abc import Iterable

from mdpspec.diagnostics import Diagnostic, Span, closest
from mdpspec.model.validation import MOST_SUGGESTIONS
from mdpspec.syntax.printer import quoted
from mdpspec.syntax.tree import Name


class Names:
    """Mistakes go to `found`, and a stand-in name lets the other checks go on."""

    def __init__(self, noun: str, declared: Iterable[Name], found: list[Diagnostic]) -> None:
        self.noun = noun
        self.found = found
        self.places: dict[str, Span | None] = {}
        self._meant: dict[str, str | None] = {}
        for name in declared:
            if name.text in self.places:
                message = f"The {noun} `{name.text}` is declared twice."
                found.append(Diagnostic("duplicate-name", message, name.span, "Remove one."))
            self.places.setdefault(name.text, name.span)
        self.declared = frozenset(self.places)

    def use(self, name: Name) -> str:
        if self.declared and name.text not in self.declared:
            advice = f"Add it to the `{self.noun}s` line, or correct the name."
            if meant := self.refuse(name, advice):
                return meant
        self.places.setdefault(name.text, name.span)
        return name.text

    def refuse(self, name: Name, advice: str) -> str | None:
        """Report a name that is unknown, and return the one that was probably meant."""
        if name.text not in self._meant and len(self._meant) < MOST_SUGGESTIONS:
            self._meant[name.text] = closest(name.text, self.places)
        meant = self._meant.get(name.text)
        self.found.append(
            Diagnostic(
                code=f"unknown-{self.noun}",
                message=f"There is no {self.noun} `{name.text}`.",
                span=name.span,
                hint=advice if meant is None else f"Did you mean `{meant}`?",
                replacement=None if meant is None else quoted(meant),
            )
        )
        return meant
