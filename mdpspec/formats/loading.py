"""From a file or text, in any format, to a `Model`."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from mdpspec import files
from mdpspec.diagnostics import Diagnostic, Source, Span, SpecError, UsageError
from mdpspec.files import FilePath
from mdpspec.formats.common import Builder, failure, policy_error, refuse_above
from mdpspec.formats.recognition import format_of
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.memory import collector_paused
from mdpspec.model.criterion import CriterionChoice
from mdpspec.model.model import Model
from mdpspec.model.options import LoadOptions

GYMNASIUM_PREFIX = "gym:"
ZIP_MARK = b"PK\x03\x04"
READERS = {
    "spec": ("spec_file", "opened"),
    "cassandra": ("cassandra.reading", "opened"),
    "table": ("tables.reading", "opened"),
    "graphml": ("graph_files", "opened_graphml"),
}


def load(
    path: FilePath,
    *,
    params: Mapping[str, object] | None = None,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    reward: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """The model in a file of any format that mdpspec reads; `-` is standard input."""
    criterion = CriterionChoice(discount, horizon, average)
    return load_with(path, LoadOptions(params or {}, criterion, limits, reward))


def loads(
    text: str,
    *,
    name: str = "<text>",
    params: Mapping[str, object] | None = None,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    reward: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """The model that `text` describes. `name` stands for it in messages."""
    options = LoadOptions(params or {}, CriterionChoice(discount, horizon, average), limits, reward)
    if not isinstance(text, str):
        raise UsageError(f"`loads` takes text, not {type(text).__name__}. For a file, use `load`.")
    source = Source(name, text.removeprefix("\ufeff"))
    refuse_above(limits, "file_size", len(text), "The text is too long.", source)
    return _opened_text(source, limits)(options)


def load_with(path: FilePath, options: LoadOptions) -> Model:
    return opened(path, options.limits)(options)


def opened(path: FilePath, limits: Limits = DEFAULT_LIMITS) -> Builder:
    """Read and parse once. The result builds the model under any options, and can be pickled."""
    name = files.source_name(path)
    if name.startswith(GYMNASIUM_PREFIX):
        from mdpspec.formats.gymnasium import Registered

        return Registered(name.removeprefix(GYMNASIUM_PREFIX), Source(name))
    content = files.read_bytes(path, limits)
    if name.lower().endswith((".xlsx", ".xls", ".ods")):
        raise failure(Source(name), "not-a-model", "This is a workbook.", "Save the sheet as CSV.")
    if content.startswith(ZIP_MARK) or name.lower().endswith(".npz"):
        from mdpspec.formats.archive import reading

        return reading.opened(content, Source(name), limits)
    return _opened_text(files.decoded(content, name), limits)


def _opened_text(source: Source, limits: Limits) -> Builder:
    """A format's reader is imported only now, so that a plain spec pays for none of them."""
    kind = format_of(source)
    if kind == "policy":
        raise policy_error(source)
    if kind == "json":
        return _opened_json(source, limits)
    if kind in {"prism", "drn"}:
        return _opened_by_storm(kind, source)
    module, function = READERS[kind]
    builder: Builder = getattr(import_module(f"mdpspec.formats.{module}"), function)(source, limits)
    return builder


def _opened_by_storm(language: str, source: Source) -> Builder:
    from mdpspec.formats.storm_files import StormFile

    return StormFile(language, source)


def _opened_json(source: Source, limits: Limits) -> Builder:
    document = _json_object(source)
    if str(document.get("format")).startswith("mdpspec-policy/"):
        raise policy_error(source)
    if "jani-version" in document:
        return _opened_by_storm("jani", source)
    if "nodes" in document:
        from mdpspec.formats.graph_files import opened_node_link

        return opened_node_link(document, source, limits)
    hint = "mdpspec reads node-link graphs, which have `nodes` and `edges`, and JANI models."
    raise failure(source, "not-a-model", "This JSON is not a model.", hint)


def _json_object(source: Source) -> dict[str, Any]:
    import orjson

    try:
        with collector_paused():
            document = orjson.loads(source.text)
    except orjson.JSONDecodeError as error:
        span = Span(error.lineno, error.colno, error.lineno, error.colno + 1)
        found = Diagnostic("syntax", f"This is not valid JSON: {error.msg}.", span)
        raise SpecError([found], source) from None
    return document if isinstance(document, dict) else {}
