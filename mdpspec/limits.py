"""How large an input may be before it is refused."""

from dataclasses import dataclass

from mdpspec.diagnostics import Diagnostic, Span, UsageError

LARGEST_INDEX = 2**31 - 1


@dataclass(frozen=True)
class Limits:
    """Each is set above real use; `--limit NAME=N` changes one."""

    states: int = 20_000_000
    choices: int = 80_000_000
    outcomes: int = 200_000_000
    graph_edges: int = 5_000_000
    schedule: int = 4_000_000_000
    unrolled: int = 1_000_000
    nesting: int = 100
    file_size: int = 500_000_000
    points: int = 100_000

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit < 1:
                raise UsageError(f"The limit `{name}` must be 1 or more, not {limit}.")
        # States and chance nodes share one 32-bit numbering.
        if self.states + self.outcomes > LARGEST_INDEX or self.choices > LARGEST_INDEX:
            raise UsageError(
                f"Neither `choices` nor `states` plus `outcomes` can exceed {LARGEST_INDEX:,}."
            )

    def refusal(self, name: str, cause: str, span: Span | None = None) -> Diagnostic:
        """The error for passing the limit `name`; `cause` is a sentence on what is so large."""
        return Diagnostic(
            code=f"limit-{name.replace('_', '-')}",
            span=span,
            message=f"{cause} The limit `{name}` is {getattr(self, name):,}.",
            hint=f"Make it smaller, or raise the limit with `--limit {name}=N`.",
        )


DEFAULT_LIMITS = Limits()
