"""`Rules`: a policy as text, with what following that text really earns."""

from dataclasses import dataclass

from mdpspec.policy.evaluation import Evaluation

HEADER = "policy optimal:"


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    lines: tuple[str, ...]
    evaluation: Evaluation  # of the lines themselves
    caveat: str | None = None  # why they are not what was asked for

    @property
    def optimal(self) -> bool:
        return self.evaluation.optimal and not self.start_loss

    @property
    def loss(self) -> float:
        """The most that the rules lose against the best policy, from any state or the start."""
        return max(float(self.evaluation.state_losses.max()), self.start_loss)

    @property
    def start_loss(self) -> float:
        return self.evaluation.start_loss

    @property
    def text(self) -> str:
        """A block to paste into the spec. A comment marks one that is not optimal."""
        header = HEADER if self.optimal else f"{HEADER}  # {self._shortfall()}"
        return "\n    ".join([header, *self.lines]) + "\n"

    @property
    def remark(self) -> str:
        """How good the rules are, in a sentence or two."""
        verdict = "These rules are " + ("optimal." if self.optimal else f"{self._shortfall()}.")
        return f"{verdict} {self.caveat}" if self.caveat else verdict

    def _shortfall(self) -> str:
        if not self.loss:
            return "not proved optimal"
        share = f" ({self.evaluation.percent_lost})" if self.evaluation.relative_loss else ""
        start = f"{self.start_loss:.6g}{share} from the start"
        return f"not optimal: they lose {start}, and at most {self.loss:.6g} from any state"

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.text
