"""JSON as mdpspec writes it: an infinite number is the string "Infinity" or "-Infinity"."""

import math
from collections.abc import Mapping
from typing import Any

import orjson


def spelled(value: Any) -> Any:
    """`value` with its infinite numbers, at any depth, as strings."""
    if isinstance(value, float):
        return float(value) if not math.isinf(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, int) and abs(value) >= 2**63:  # valid JSON, but beyond orjson
        return orjson.Fragment(str(value))
    if isinstance(value, Mapping):
        return {key: spelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(spelled, value))
    return value


def json_bytes(document: object) -> bytes:
    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(spelled(document), default=str, option=options)
