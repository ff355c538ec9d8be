"""The example specs that come with the package."""

from importlib.resources import files
from pathlib import Path

from mdpspec.diagnostics import UsageError, did_you_mean


def examples() -> dict[str, Path]:
    folder = Path(str(files("mdpspec.specs")))
    return {path.stem: path for path in sorted(folder.glob("*.mdp"))}


def example(name: str) -> Path:
    """The path of a shipped spec, such as `rooms`."""
    shipped = examples()
    if path := shipped.get(name.removesuffix(".mdp")):
        return path
    hint = did_you_mean(name, shipped, f"The examples are: {', '.join(shipped)}.")
    raise UsageError(f"There is no example `{name}`. {hint}")
