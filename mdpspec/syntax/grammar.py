"""Lark's parser for `grammars/mdp.lark`.

Analysing the grammar takes longer than solving a small model, so the result is kept, as JSON:
Lark's own cache would unpickle a file from the shared temporary folder.
"""

import json
import os
import zlib
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, get_args

import lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from mdpspec.diagnostics import MdpspecError
from mdpspec.files import replacing
from mdpspec.memory import collector_paused

Start = Literal["statement", "body_statement", "policy_line", "expression"]
OPTIONS = {"parser": "lalr", "lexer": "basic", "start": [*get_args(Start)], "keep_all_tokens": True}


@cache
def lark_parser() -> lark.Lark:
    grammar = files("mdpspec.grammars").joinpath("mdp.lark").read_text(encoding="utf-8")
    name = f"mdp.{_seal(grammar).decode()}.table"
    with collector_paused():
        return cached_parser(grammar, [folder / name for folder in _folders()])


def _folders() -> list[Path]:
    """Beside the bytecode or, for a read-only install, with the user's other caches."""
    of_user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mdpspec")
    beside = Path(__file__).with_name("__pycache__")
    return [beside, of_user] if of_user.is_absolute() else [beside]


def cached_parser(grammar: str, places: list[Path]) -> lark.Lark:
    """Read the first sound copy among `places`, or else analyse and fill the first writable."""
    for place in places:
        with suppress(OSError):
            seal, _, saved = place.read_bytes().partition(b"\n")
            if seal == _seal(grammar, saved):
                return _restored(json.loads(saved))
    parser = lark.Lark(grammar, **OPTIONS)
    data, memo = parser.memo_serialize([TerminalDef, Rule])
    saved = json.dumps({"data": data, "memo": memo}).encode()
    for place in places:
        with suppress(OSError, MdpspecError):
            place.parent.mkdir(parents=True, exist_ok=True)
            with replacing(place) as file:
                file.write(_seal(grammar, saved) + b"\n" + saved)
            break
    return parser


def _seal(grammar: str, saved: bytes = b"") -> bytes:
    """A checksum of a table and all that it is made from. One wrong digit in a table would still
    be JSON, but would parse another language.
    """
    made_from = repr((grammar, OPTIONS, lark.__version__)).encode()
    return b"%08x" % zlib.crc32(saved, zlib.crc32(made_from))


def _restored(saved: dict[str, Any]) -> lark.Lark:
    table = saved["data"]["parser"]["parser"]
    for holder, name in ((saved, "memo"), (table, "states")):  # JSON made text of their keys
        holder[name] = {int(key): value for key, value in holder[name].items()}
    return lark.Lark.load(saved)
