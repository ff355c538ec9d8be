"""The ways in which people mistype a statement, each with the edit that would mend it.

The patterns are loose on purpose. One counts only if its edit takes the parser past the place
where it stumbled, so none can explain a mistake by something that was right.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from mdpspec.syntax.tokens import PATTERNS

Fix = str | Callable[[re.Match[str]], str]


@dataclass(frozen=True)
class Repair:
    """`pattern` marks its group `at`, or all it matches. A `fix` that is text is a template.

    In `message` and `hint`, `{found}` is the marked text and `{fix}` what would replace it.
    A repair that is not `sure` is one reading of several, so no editor should apply it.
    """

    code: str
    pattern: str
    fix: Fix
    message: str
    hint: str = "Write `{fix}`."
    sure: bool = True


WORD = PATTERNS["WORD"]
NUMBER = rf"(?<![\w.]){PATTERNS['NUMBER']}"
LABEL = r'(?:[^\s,#"<>=-]+|"[^"]*")'
DASH = "[-‐‑‒–—−]"
CURLY = "“”„‟«»‘’‚「」＂"
LOOK_ALIKES = {
    **dict.fromkeys("‐‑‒–—−－", "-"),
    **dict.fromkeys("×·⋅∙∗＊", "*"),
    **dict.fromkeys("÷∕⁄／", "/"),
    **dict.fromkeys("’‘′´`ʹ＇", "'"),
    **dict.fromkeys("，、،", ","),
    **dict.fromkeys("∼˜～", "~"),
    **dict(zip("（）［］｛｝：＝＋＜＞＃．", "()[]{}:=+<>#.", strict=True)),
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "…": "..",
    "²": "**2",
    "³": "**3",
    "½": "1/2",
    "⅓": "1/3",
    "⅔": "2/3",
    "¼": "1/4",
    "¾": "3/4",
    "∈": " in ",
    "∉": " not in ",
    "∧": " and ",
    "∨": " or ",
    "¬": "not ",
}
OTHER_SIGNS = {
    "&&": "and",
    "&": "and",
    "||": "or",
    "|": "or",
    "!": "not",
    "is": "==",
    "is not": "!=",
    "=>": ">=",
    "=<": "<=",
    "<>": "!=",
    "/=": "!=",
    "~=": "!=",
    "===": "==",
    "!==": "!=",
    "^": "**",
    "mod": "%",
    "div": "//",
    "...": "..",
    "to": "..",
}
OTHER_WORDS = {
    "discount": "gamma|γ|beta|β|discount[ _-]?(?:factor|rate)",
    "states": "state|nodes?",
    "actions": "action(?=[^(]*,)",
    "start": "init|initial(?:[ _]states?)?|starts?(?:[ _]states?| at| in)|begin",
    "terminal": "terminal[ _]states?|final(?:[ _]states?)?|end|goals?|absorbing",
    "param": "parameter|const|constant",
    "var": "variable|state",
    "let": "def|define|function|formula|var|const|param",
    "prob": "p|pr|(?:with )?prob(?:ability)?|with|chance",
    "reward": "r|pays?|payoff|gain|return",
    "cost": "c|penalty",
    "when": "if|where|requires?",
    "if": r"(?<![^\s])(?:when|where)(?=.*:)",
    "elif": "else +if|elseif|elsif",
    "else": "otherwise",
    "end": "stop|done|terminate|terminal|return|exit",
    "each step": "(?:each|every)[ _]?(?:step|turn|period|day)|always",
    "maximize": "max|maximise",
    "minimize": "min|minimise",
    "average": "avg|mean",
}
SETTINGS = "discount|horizon|states|actions|start|terminal|prob|reward|cost|when|maximize|minimize"


def _spaced(match: re.Match[str], sign: str) -> str:
    """`sign`, with a space on each side where it would otherwise touch its neighbour."""
    before, after = match.string[: match.start()][-1:], match.string[match.end() :][:1]
    return " " * bool(before.strip()) + sign + " " * bool(after.strip())


def _other_sign(match: re.Match[str]) -> str:
    sign = OTHER_SIGNS[match[0]]
    return _spaced(match, sign) if sign.isalpha() else sign


def _in_quotes(match: re.Match[str]) -> str:
    return json.dumps(match["name"], ensure_ascii=False)


def _arrow(match: re.Match[str]) -> str:
    action = match.groupdict().get("name")
    return _spaced(match, f"-{action}->" if action else "->")


_QUOTE_IT = "A name that is not one word or a run of digits needs quotes: `{fix}`."
_BEFORE_LABEL = (
    r"(?:^\s*+(?:(?:states|actions|start|terminal|policy)\s++|action\s++(?!.*\()|(?=.*->))"
    r"|(?:->|,)\s*+)"
)
_AFTER_LABEL = r"(?=\s*(?:[,:]|$)|\s+(?:-\S*>|(?:prob|reward|cost|when)\b))"
_NO_CLAUSE = r"(?!(?:prob|reward|cost|when)\b|-\S*>)"

# The first that mends the whole statement wins, so the particular comes before the general.
REPAIRS = [
    Repair("comment-sign", r"^\s*(?P<at>//|;+|%+|--|/\*)(?!>)", "#",
           "A comment starts with `#`, not `{found}`."),
    Repair("comment-sign", r"\s(?P<at>//|;) ?[^\W\d][\w ,.]*$", "#",
           "A comment starts with `#`, not `{found}`.", sure=False),
    Repair("stray-character", r"^\s*(?:```|~~~)\w*$", "",
           "This is the fence of a Markdown code block.", "Remove the line."),
    Repair("number", r"(?<![\w.])\d{1,3}(?:[\s'’]\d{3})+(?!\w)",
           lambda match: re.sub(r"\D", "_", match[0]),
           "The digits of `{found}` are grouped in a way that splits the number.", sure=False),
    Repair("arrow", r"<-(?:\w+-)?>?(?=\s)|[↔←]", "->", "An edge goes one way, from left to right.",
           "Write `a -> b`, and for the way back also `b -> a`.", sure=False),
    Repair("quotes", rf"[{CURLY}](?P<name>[^{CURLY}\"]*)[{CURLY}\"]", _in_quotes,
           "The quotes of `{found}` are typographic ones, as a word processor makes them.",
           "Use straight double quotes: `{fix}`."),
    Repair("quotes", r"(?<![\w\])])(['`])(?P<name>[^'`]*)\1", _in_quotes,
           "Text takes double quotes, unlike in `{found}`."),
    Repair("brackets", r"(?<=\bin )\(([^()]*,[^()]*)\)", r"[\1]",
           "There are no tuples, such as `{found}`.", "Write a list: `{fix}`."),
    Repair("brackets", r"(?<=[\w\]'])\[([^\[\](),]+),\s*([^\[\](),]+)\]", r"[\1][\2]",
           "Each index in `{found}` takes brackets of its own."),
    Repair("decimal-comma", r"(?<![\w.,])[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?![\w,])",
           lambda match: match[0].replace(",", "_"), "The number `{found}` has a comma in it.",
           "If it groups thousands, write `{fix}`. Decimals follow a point.", sure=False),
    Repair("decimal-comma", r"(?<![\w.])(\d+),(\d+)(?![\d.])", r"\1.\2",
           "The number `{found}` has a decimal comma.", "Use a point: `{fix}`."),
    Repair("number", rf"({NUMBER}) ?%(?!\s*[\d(])", lambda match: f"{float(match[1]) / 100:.15g}",
           "`{found}` is a percentage, but `%` means a remainder here."),
    Repair("number", r"(?<![\w.])(\d+)\.(?![\d.])", r"\1.0",
           "The number `{found}` needs a digit after its point."),
    Repair("number", rf"[$€£¥] ?({NUMBER})", r"\1", "`{found}` has a currency sign."),
    Repair("number", rf"({NUMBER}) ?[$€£¥]", r"\1", "`{found}` has a currency sign."),
    Repair("setting-sign", rf"\b({SETTINGS})\s*(?::=|[:=])\s*(?=\S)", r"\1 ",
           "`{found}` is not how it is written: no `:` or `=` follows `{fix}`.",
           "Write `{fix}`, a space and the value."),
    Repair("arrow", r"(?<![^\s,])(?P<name>[^\s,\"<>-]+-[^\s,\"<>-]+)->", r'"\g<name>" ->',
           "`{found}` can be read in two ways.",
           "For a name with a hyphen, use quotes: `{fix}`. "
           "For a state and an action, put a space before the first `-`.", sure=False),
    Repair("arrow", r"(?<=[^\s-])->", _arrow,
           "An arrow needs a space before it.", "Write `a -> b` or `a -go-> b`."),
    Repair("arrow", rf"{DASH}++\s*+[(\[]?(?P<name>\w+|\"[^\"]*\")[)\]]?\s*{DASH}*(?:>+|[→⟶➔➜⇒])",
           _arrow,
           "`{found}` is not how an arrow is written.",
           "Write `{fix}` in one piece, with a space before it."),
    Repair("arrow", rf"(?:{DASH}+|=+) ?>+|[→⟶➔➜⇒↦]", _arrow,
           "`{found}` is not how an arrow is written.",
           "Write `{fix}` in one piece, with a space before it."),
    Repair("look-alike", f"[{''.join(map(re.escape, LOOK_ALIKES))}]",
           lambda match: LOOK_ALIKES[match[0]], "The character `{found}` is not in the language."),
    Repair("prime", rf"({WORD})(\[[^\[\]]*\])'", r"\1'\2",
           "In `{found}` the prime belongs right after the name."),
    Repair("assignment", rf"^\s*(?P<at>({WORD})('?)(\[[^=]*\])?\s*(\*\*|//|[-+*/%])=\s*(.*\S))",
           lambda match: _spelled_out(*match.groups("")[1:]),
           "There is no short form of assignment like `{found}`."),
    Repair("assignment", rf"\blet\s+({WORD})(?=\s*~)", r"\1", "A draw takes no `let`.",
           "Write `{fix} ~ ...`; the draw itself makes the name."),
    Repair("missing-keyword", rf"^\s*(?P<at>(start|terminal)\s+(?!when\b)({WORD})\s*==?)",
           r"\2 when \3 ==", "A condition follows `when`, and compares with `==`.",
           "Write `{fix} ...`."),
    Repair("missing-keyword", r"^\s*(?P<at>start|terminal)(?=\s+(?!when\b)[^\"]*(?:<|[^-]>|[=!]=))",
           r"\g<at> when", "A condition after `{found}` needs `when`."),
    Repair("assignment", r":=|<-|←|==|:", lambda match: "=",
           "A value is given with `=`, not `{found}`."),
    Repair("assignment", r"(?<![=!<>:])=(?![=<>])", "==",
           "`=` gives a value; it does not compare.", "To compare, write `==`."),
    Repair("operator",
           r"&&?|\|\|?|[=!]==|=[<>]|<>|[/~]=|!(?!=)|\^|\.\.\.|\b(?:is not|is|mod|div|to)\b",
           _other_sign, "`{found}` is not an operator here."),
    Repair("semicolon", r";+\s*$", "", "A statement needs no `;` at its end.", "Remove it."),
    Repair("trailing-comma", r",\s*$", "",
           "This line ends in a comma, so the statement has not ended.",
           "Remove the comma, or finish the list."),
    Repair("stray-comma", r"[,;](?=\s*(?:prob|reward|cost)\b)",
           lambda match: " " * match.string[match.end()].isalpha(),
           "Only spaces stand between the parts of a statement, not `{found}`.", "Remove it."),
    Repair("objective", r"\b(maximize\s+(?:average\s+)?)cost\b", r"\1reward",
           "`{found}` is not an objective.",
           "Write `maximize reward` or `minimize cost`; `average` may stand between.", sure=False),
    Repair("objective", r"\b(minimize\s+(?:average\s+)?)reward\b", r"\1cost",
           "`{found}` is not an objective.",
           "Write `maximize reward` or `minimize cost`; `average` may stand between.", sure=False),
    Repair("brackets", r"^\s*(states|actions|start|terminal)\b\s*[:=]?\s*[\[{](.*)[\]}]", r"\1 \2",
           "The names in `{found}` take no brackets."),
    *(
        Repair("keyword", rf"(?i)(?<![\w\"-])(?:{others})(?![\w\"'])(?:\s*[:=](?=\s*\S))?"
               if word in SETTINGS.split("|") else rf"(?i)\b(?:{others})\b",
               lambda match, word=word: _spaced(match, word),  # type: ignore[misc]
               "`{found}` is not the keyword for this.", "Did you mean `{fix}`?")
        for word, others in OTHER_WORDS.items()
    ),
    Repair("missing-colon", r"\s*(?P<at>\bthen|\bdo|\{)\s*$", ":",
           "A block opens with `:`, not `{found}`.", "Write `:`, and indent the block."),
    Repair("missing-colon", r"(?<=\S)(?=\s*$)", ":",
           "This line opens a block, so it needs a `:` at its end.", "Add the `:`."),
    Repair("missing-keyword", rf"^\s*(?P<at>{WORD})(?=\s*=)", r"param \g<at>",
           "`{found}` is given a value outside any action, without `param` or `let`.",
           "For a constant, write `{fix}`. A line of an action is indented below it.", sure=False),
    Repair("missing-keyword", rf"^\s*(?P<at>{WORD})(?=(?:\[.*\])?\s+in\b)", r"var \g<at>",
           "A variable is declared with `var`."),
    Repair("domain", rf"^\s*var\s+{WORD}(?:\[[^\]]*\])?(?P<at>\s*[:=]\s*)", " in ",
           "A variable's domain follows `in`, not `{found}`.",
           "Write, for example, `var x in 0..9 = 0`.", sure=False),
    Repair("missing-keyword", rf">\s*{LABEL}\s+(?P<at>-?{NUMBER})", r"reward \g<at>",
           "The edge does not say what `{found}` is.",
           "Write `prob {found}`, `reward {found}` or `cost {found}`.", sure=False),
    Repair("missing-comma", rf"^\s*(?:states|actions|start|terminal)\s(?:.*,)?\s*"
           rf"(?P<at>{LABEL}(?: +{_NO_CLAUSE}{LABEL})+)",
           lambda match: ", ".join(re.findall(LABEL, match["at"])),
           "There is no comma in `{found}`.",
           'For several names, write `{fix}`. For one, use quotes: `"{found}"`.', sure=False),
    Repair("name-needs-quotes", r"(?<=\s-)(?P<name>[^\s\">][^\">]*?)(?=->)", _in_quotes,
           "`{found}` cannot be a name as it stands.", _QUOTE_IT),
    Repair("name-needs-quotes",
           rf"{_BEFORE_LABEL}(?P<at>(?P<name>(?:[^\s,:\"<>()\[\]]|\([^()]*\)|\[[^\[\]]*\]"
           rf"| (?!\s*(?:$|,)){_NO_CLAUSE})+?)){_AFTER_LABEL}", _in_quotes,
           "`{found}` cannot be a name as it stands.", _QUOTE_IT, sure=False),
    Repair("missing-operator", rf"({NUMBER})({WORD}|(?=\())", r"\1 * \2",
           "There is no operator after the number in `{found}`.", "To multiply, write `{fix}`.",
           sure=False),
]  # fmt: skip


def _spelled_out(name: str, prime: str, index: str, operator: str, value: str) -> str:
    target = name + prime + index
    is_one_piece = re.fullmatch(r"[\w.']+", value)
    if name in {"reward", "cost"} and not prime and operator in {"+", "-"}:
        is_reward = (name == "reward") == (operator == "+")
        return f"{'reward' if is_reward else 'cost'} {value}"
    return f"{target} = {target} {operator} {value if is_one_piece else f'({value})'}"
