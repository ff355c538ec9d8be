"""PRISM, JANI and DRN files, which Storm parses and builds."""

import math
import multiprocessing
import re
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mdpspec.diagnostics import Diagnostic, Source, Span, SpecError, UsageError, did_you_mean
from mdpspec.executors import local_workers
from mdpspec.extras import needing_extra
from mdpspec.files import replacing
from mdpspec.formats.common import criterion_for, failure, refuse_above, refuse_params
from mdpspec.formats.storm import read_built
from mdpspec.limits import Limits
from mdpspec.model.model import Model
from mdpspec.model.names import written
from mdpspec.model.options import LoadOptions

with needing_extra("storm"):
    import stormpy
    from stormpy import developer

MINIMIZE, MAXIMIZE = "min:", "max:"
QUICK_STATES, QUICK_LENGTH = 20_000, 2_000_000


@dataclass(frozen=True)
class StormFile:
    """Parameters are the constants that the file leaves undefined."""

    language: str  # `prism`, `jani` or `drn`
    source: Source

    @property
    def parameters(self) -> tuple[str, ...]:
        if self.language == "drn":
            return ()
        with _copied(self.source) as path, _storm_at_work(self.source):
            return _open_constants(self._parsed(path))

    def __call__(self, options: LoadOptions) -> Model:
        """Storm ignores Ctrl-C while it works, so long work goes to a process that can be ended."""
        with _copied(self.source) as path:
            if multiprocessing.current_process().daemon:  # it may not start others
                return self._model(path, options)
            if len(self.source.text) <= QUICK_LENGTH and (model := self._if_small(path, options)):
                return model
            with local_workers(1) as worker:
                return worker.submit(self._model, path, options).result()

    def _if_small(self, path: Path, options: LoadOptions) -> Model | None:
        limits = options.limits
        tight = replace(limits, states=min(limits.states, QUICK_STATES))
        try:
            return replace(self._model(path, replace(options, limits=tight)), limits=limits)
        except SpecError as error:
            if tight == limits or error.diagnostics[0].code != "limit-states":
                raise
        return None

    def _model(self, path: Path, options: LoadOptions) -> Model:
        asked = options.reward or ""
        minimize = asked.startswith(MINIMIZE)
        name = asked.removeprefix(MINIMIZE if minimize else MAXIMIZE) or None
        criterion = criterion_for(options.criterion, self.source, minimize=minimize)
        with _storm_at_work(self.source):
            built = self._built(path, options)
        model = read_built(built, name, criterion, self.source, options.limits)
        if asked.startswith((MINIMIZE, MAXIMIZE)):
            return model
        name = name or next(iter(built.reward_models))
        note = f"The rewards are maximized. To minimize them, use `--reward {MINIMIZE}{name}`."
        return replace(model, notes=(*model.notes, note))

    def _built(self, path: Path, options: LoadOptions) -> Any:
        if self.language == "drn":
            refuse_params(options, "a DRN file")
            return _explicit(path, self.source, options.limits)
        parsed = self._parsed(path)
        definitions = _definitions(_open_constants(parsed), options.params, self.source)
        defined, _ = stormpy.instantiate_constants(parsed, definitions)
        return _explored(defined, self.source, options.limits)

    def _parsed(self, path: Path) -> Any:
        if self.language == "jani":
            return stormpy.parse_jani_model(path, property_filter=[])[0]
        return stormpy.parse_prism_program(path, prism_compatibility=True)


@contextmanager
def _copied(source: Source) -> Iterator[Path]:
    """Storm reads only files, and only plain UTF-8."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")
        with replacing(path) as file:
            file.write("\n".join(source.lines).encode(errors="replace"))
        yield path


@contextmanager
def _storm_at_work(source: Source) -> Iterator[None]:
    """Storm's errors become ours, and its log, which goes to standard output, is off."""
    level = developer.get_log_level()
    developer.set_log_level(developer.LogLevel.OFF)
    try:
        yield
    except (RuntimeError, IndexError, stormpy.exceptions.StormError, UnicodeDecodeError) as error:
        raise SpecError([_translated(str(error))], source) from None
    finally:
        developer.set_log_level(level)
        if hasattr(signal, "siginterrupt"):  # after a build, Ctrl-C no longer ends a wait
            signal.siginterrupt(signal.SIGINT, True)


def _translated(message: str) -> Diagnostic:
    message = re.sub(r"^\w+Exception: |\S+[/\\]model\b|, here:[\s\S]*", "", message.strip())
    place = re.search(r"Parsing error at (\d+):(\d+):\s*", message)
    span = place and Span(int(place[1]), int(place[2]), int(place[1]), int(place[2]) + 1)
    message = " ".join(message[place.end() if place else 0 :].split()).removesuffix(".")
    return Diagnostic("storm", f"Storm cannot read this: {message}.", span)


def _open_constants(parsed: Any) -> tuple[str, ...]:
    return tuple(constant.name for constant in parsed.constants if not constant.defined)


def _definitions(undefined: tuple[str, ...], params: Mapping[str, object], source: Source) -> str:
    for name in params:
        if name not in undefined:
            hint = did_you_mean(name, undefined, "Only a constant without a value can be set.")
            raise UsageError(f"The model has no open constant `{name}`. {hint}")
    if missing := [name for name in undefined if name not in params]:
        message = f"These constants have no value: {', '.join(missing)}."
        raise failure(source, "open-constant", message, f"Give each one: `--set {missing[0]}=3`.")
    return ",".join(
        f"{name}={written(value) if isinstance(value, bool) else value}"
        for name, value in params.items()
    )


def _explored(program: Any, source: Source, limits: Limits) -> Any:
    wanted = stormpy.BuilderOptions()
    wanted.set_build_all_reward_models()
    wanted.set_build_state_valuations()
    wanted.set_build_choice_labels()
    wanted.set_exploration_checks()  # without them, a variable that leaves its range wraps round
    exploring = developer.ExplicitModelBuilderOptions()
    exploring.exploration_state_limit = limits.states + 1
    description = developer.SymbolicModelDescription(program)
    built = developer.make_explicit_model_builder[float](
        description, wanted, None, exploring
    ).build()
    refuse_above(limits, "states", built.nr_states, "The model reaches too many states.", source)
    return built


def _explicit(path: Path, source: Source, limits: Limits) -> Any:
    for noun, digits in re.findall(r"@nr_(states|choices)\s+(\S+)", source.text):
        size = float(digits) if digits.isascii() and digits.isdigit() else math.inf
        refuse_above(limits, noun, size, f"The file declares {digits[:30]} {noun}.", source)
    parsing = developer.DirectEncodingParserOptions()
    parsing.build_choice_labeling = True
    return stormpy.build_model_from_drn(path, options=parsing)
