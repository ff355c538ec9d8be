"""Write a Markov decision process as text; get a policy that is proved optimal."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "Diagnostic",
    "Limits",
    "MdpspecError",
    "Model",
    "Policy",
    "SavedPolicy",
    "Solution",
    "Span",
    "Spec",
    "SpecError",
    "UnknownNameError",
    "UsageError",
    "check",
    "compare",
    "evaluate",
    "example",
    "explain",
    "find_rules",
    "format_text",
    "from_arrays",
    "from_gymnasium",
    "from_networkx",
    "from_pairs",
    "from_storm",
    "load",
    "load_policy",
    "loads",
    "parse",
    "simulate",
    "solve",
    "sweep",
    "to_arrays",
    "to_pairs",
    "unparse",
]

# Each name is imported on first use, so that parsing a file loads no NumPy.
_HOMES = {
    "diagnostics": [
        "Diagnostic",
        "MdpspecError",
        "Span",
        "SpecError",
        "UnknownNameError",
        "UsageError",
    ],
    "editor.checking": ["check"],
    "formats.gymnasium": ["from_gymnasium"],
    "formats.loading": ["load", "loads"],
    "formats.matrices": ["from_arrays", "from_pairs", "to_arrays", "to_pairs"],
    "formats.storm": ["from_storm"],
    "limits": ["Limits"],
    "model.graph": ["from_networkx"],
    "model.model": ["Model"],
    "policy.explanation": ["explain"],
    "policy.policy": ["Policy"],
    "policy.saved": ["SavedPolicy", "load_policy"],
    "solvers.simulate": ["simulate"],
    "policy.solution": ["Solution"],
    "shipped": ["example"],
    "solvers.evaluate": ["evaluate"],
    "solvers.learning.compare": ["compare"],
    "solvers.short_rules": ["find_rules"],
    "solvers.solve": ["solve"],
    "sweeps.sweep": ["sweep"],
    "syntax.formatter": ["format_text"],
    "syntax.parser": ["parse"],
    "syntax.printer": ["unparse"],
    "syntax.tree": ["Spec"],
}

if TYPE_CHECKING:
    from mdpspec.diagnostics import (
        Diagnostic,
        MdpspecError,
        Span,
        SpecError,
        UnknownNameError,
        UsageError,
    )
    from mdpspec.editor.checking import check
    from mdpspec.formats.gymnasium import from_gymnasium
    from mdpspec.formats.loading import load, loads
    from mdpspec.formats.matrices import from_arrays, from_pairs, to_arrays, to_pairs
    from mdpspec.formats.storm import from_storm
    from mdpspec.limits import Limits
    from mdpspec.model.graph import from_networkx
    from mdpspec.model.model import Model
    from mdpspec.policy.explanation import explain
    from mdpspec.policy.policy import Policy
    from mdpspec.policy.saved import SavedPolicy, load_policy
    from mdpspec.policy.solution import Solution
    from mdpspec.shipped import example
    from mdpspec.solvers.evaluate import evaluate
    from mdpspec.solvers.learning.compare import compare
    from mdpspec.solvers.short_rules import find_rules
    from mdpspec.solvers.simulate import simulate
    from mdpspec.solvers.solve import solve
    from mdpspec.sweeps.sweep import sweep
    from mdpspec.syntax.formatter import format_text
    from mdpspec.syntax.parser import parse
    from mdpspec.syntax.printer import unparse
    from mdpspec.syntax.tree import Spec
else:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"mdpspec.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'mdpspec' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext mdpspec` calls."""
    import_module("mdpspec.editor.magic").load_ipython_extension(shell)
