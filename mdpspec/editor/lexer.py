"""Highlighting for Pygments, and so for Sphinx, MkDocs and Jupyter."""

from collections.abc import Iterable
from typing import Any, ClassVar

from pygments import token
from pygments.lexer import RegexLexer, bygroups

from mdpspec.editor import vocabulary

_LETTER = r"[^\s!-/:-@\[-^`{-~]"
_TEXT = r'"(?:[^"\\\n]|\\.)*"'
_LABEL = rf"{_LETTER}+|{_TEXT}"


def _one_of(words: Iterable[str]) -> str:
    return rf"(?:{'|'.join(words)})(?!{_LETTER})"


class MdpspecLexer(RegexLexer):
    name = "mdpspec"
    aliases: ClassVar[list[str]] = ["mdpspec", "mdp"]
    filenames: ClassVar[list[str]] = ["*.mdp"]
    mimetypes: ClassVar[list[str]] = ["text/x-mdpspec"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"\s+", token.Whitespace),
            (r"#.*", token.Comment.Single),
            # Around an arrow, keywords and digits are names.
            (rf"(?:{_LABEL})(?=[^\S\n]+-(?:(?:{_LABEL})-)?>)", token.Name),
            (
                rf"(-)(?:({_LABEL})(-))?(>)([^\S\n]*)({_LABEL})?",
                bygroups(  # type: ignore[no-untyped-call]
                    *(token.Operator, token.Name.Function, token.Operator, token.Operator),
                    *(token.Whitespace, token.Name),
                ),
            ),
            (_TEXT, token.String.Double),
            (r"\.\.", token.Operator),
            (r"(?:\d[\d_]*(?:\.\d[\d_]*)?|\.\d[\d_]*)(?:[eE][+-]?\d+)?", token.Number),
            (_one_of(vocabulary.STATEMENT_WORDS) + r"(?!'|\s*[=~])", token.Keyword),
            (_one_of(vocabulary.CONTROL_WORDS), token.Keyword),
            (_one_of(vocabulary.OPERATOR_WORDS), token.Operator.Word),
            (_one_of(vocabulary.CONSTANT_WORDS), token.Keyword.Constant),
            (
                _one_of(vocabulary.FUNCTIONS + vocabulary.DISTRIBUTIONS) + r"(?=\()",
                token.Name.Builtin,
            ),
            (rf"{_LETTER}+'", token.Name.Variable),
            (rf"{_LETTER}+", token.Name),
            (r"\*\*|//|[=!<>]=|[-+*/%<>=~']", token.Operator),
            (r"[()\[\]{},:]", token.Punctuation),
        ]
    }
