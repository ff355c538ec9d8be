import ast
import gc
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from mdpspec import Limits, Span, SpecError, parse, unparse
from mdpspec.diagnostics import Source
from mdpspec.syntax import tree
from mdpspec.syntax.grammar import cached_parser, lark_parser
from mdpspec.syntax.lines import read_lines
from mdpspec.syntax.literals import RESERVED
from mdpspec.syntax.parser import parse_expression, parse_recovering
from mdpspec.syntax.plain_edges import plain_edge
from mdpspec.syntax.shapes import shape_of
from mdpspec.syntax.tokens import KEYWORDS
from tests.syntax.mutations import SHIPPED

CLEAN = "discount 0.5\naction a:\n    if x:\n        end\n    cost [1,\n        2][x]\n"


def bracketed(node):
    """An expression as Python, with every part in brackets."""
    match node:
        case tree.Unary():
            return f"({node.operator} {bracketed(node.operand)})"
        case tree.Power():
            return f"({bracketed(node.base)} ** {bracketed(node.exponent)})"
        case tree.Conditional():
            return "({} if {} else {})".format(*map(bracketed, node.children()))
        case tree.Logic():
            return f"({f' {node.operator} '.join(map(bracketed, node.operands))})"
        case tree.Arithmetic() | tree.Comparison():
            pairs = zip(map(bracketed, node.operands), [*node.operators, ""], strict=True)
            return f"({' '.join(map(' '.join, pairs))})"
    return unparse(node)


@pytest.mark.parametrize(
    "text",
    [
        "-a ** -b ** c * d + e % f // g - h",
        "not a < b <= c and d not in e or not not f",
        "a if b or c else d if e else f + 1",
        "a - (b - c) - d / e / -f[0] ** 2",
    ],
)
def test_precedence_is_pythons(text):
    assert ast.dump(ast.parse(bracketed(parse_expression(text)))) == ast.dump(ast.parse(text))


def test_a_range_binds_between_arithmetic_and_comparison():
    member, domain = parse_expression("x in 0..n - 1").operands
    assert (unparse(member), unparse(domain.low), unparse(domain.high)) == ("x", "0", "n - 1")


@pytest.mark.parametrize("text", ["3", "0.25", ".5", "1e-3", "1_000", "1E+2", "9007199254740993"])
def test_numbers_are_pythons(text):
    assert repr(parse_expression(text).value) == repr(ast.literal_eval(text))


@pytest.mark.parametrize("word", sorted(KEYWORDS - {"when"}))
def test_a_keyword_names_a_state_or_an_action(word):
    text = f"{word}, {word} -{word}-> {word} reward 1\nstart {word}\nterminal {word} cost 1"
    names = [node.text for node in parse(text).walk() if node.kind == "name"]
    assert names == [word] * 6


@pytest.mark.parametrize("word", sorted(KEYWORDS))
def test_only_reserved_words_cannot_name_a_value(word):
    text = f"param {word} = 1\naction a:\n  {word}' = {word}\n  {word} ~ f({word})\n  cost {word}"
    assert bool(parse_recovering(Source(text=text))[1]) == (word in RESERVED)


def test_names_are_composed_but_columns_count_the_text_as_written():
    edge = parse('e\u0301t\u0065\u0301 -"😀"-> "\\u00e9"').statements[0]
    assert [(name.text, name.span) for name in edge.children()] == [
        ("été", Span(1, 1, 1, 6)),
        ("😀", Span(1, 8, 1, 11)),
        ("é", Span(1, 14, 1, 22)),
    ]


@pytest.mark.parametrize("name", SHIPPED)
def test_every_span_lies_within_its_parents(name):
    for node in parse(SHIPPED[name]).walk():
        for child in node.children():
            assert node.span[:2] <= child.span[:2] < child.span[2:] <= node.span[2:]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\n"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("    ", "\t"),
        CLEAN.replace("    cost", "\tcost").replace("        end", "\t\tend"),
        "  " + CLEAN.replace("\n", "\n  "),
        CLEAN.rstrip(),
    ],
)
def test_text_as_people_save_it_gives_the_same_tree(text):
    assert parse(text).without_spans() == parse(CLEAN).without_spans()


def test_the_short_cut_for_plain_edges_agrees_with_the_grammar():
    chance = random.Random(0)
    names = ["a", "s_1", "007", "when", "whenever", "prob", "start", '"a b"', '""', '"#"', "1a"]
    numbers = ["1", "0.25", "1e-3", "-2", "-0.5", "007", "1.", "9" * 400, "1e-999", "p", "-e"]
    numbers += ["1/3", "1 - p", "-2 * p", "1 -reward", "2**3", "true", "1 + if", "cost", "2e"]
    taken = 0
    for _ in range(3000):
        source, action, target = chance.choices(names, k=3)
        words = [source, chance.choice(["->", f"-{action}->"]), target]
        for clause in chance.sample(["prob", "reward", "cost"], chance.randint(0, 2)):
            words += [clause, chance.choice(numbers)]
        text = "".join(word + chance.choice([" ", " ", " ", " \t", ""]) for word in words)
        text += chance.choice(["", "# a note "])
        if plain_edge(text, 1, []):
            taken += 1
            (line,) = read_lines([text])
            spec = parse(text)
            assert repr(spec.statements) == repr((shape_of(line, "statement").build(line),))
            assert [each.span.end_column for each in spec.comments] == [len(text)] * (
                "note" in text
            )
    assert taken > 300


def test_each_faulty_statement_is_reported_and_the_others_are_kept():
    text = "discount: 1\nparam p = (1\nvar x in bool\naction a:\n  x' = \n  cost 1\n  reward *"
    spec, mistakes = parse_recovering(Source(text=text))
    assert [mistake.span.line for mistake in mistakes] == [1, 2, 5, 7]
    assert unparse(spec) == "var x in bool\naction a:\n    cost 1\n"


def test_a_file_of_nothing_but_mistakes_is_not_read_to_its_end():
    mistakes = parse_recovering(Source(text="? ? ?\n" * 50_000))[1]
    assert (len(mistakes), mistakes[-1].code) == (201, "too-many-mistakes")


@pytest.mark.parametrize(
    "text",
    [
        "discount " + "(" * 5000 + "1" + ")" * 5000,
        "discount " + "[" * 5000,
        "discount " + "-" * 5000 + "1",
        "discount " + "not " * 5000 + "x",
        "discount " + "2 ** " * 2000 + "2",
        "discount " + "1 if x else " * 2000 + "1",
        "discount x" + "[0]" * 2000,
        "action a:\n" + "".join(f"{' ' * depth}if x:\n" for depth in range(1, 1200)),
    ],
    ids=lambda text: text[:16],
)
def test_deep_nesting_is_refused_by_name(text):
    with pytest.raises(SpecError) as refusal:
        parse(text)
    assert [found.code for found in refusal.value.diagnostics] == ["limit-nesting"]


def test_the_nesting_limit_can_be_raised():
    text = "discount " + "(" * 150 + "1" + ")" * 150
    assert unparse(parse(text, limits=Limits(nesting=150))) == "discount 1\n"


@pytest.mark.parametrize(
    "text",
    [
        "discount " + " + ".join(["1"] * 3000) + "\n",
        "action a:\n    if x:\n        end\n" + "    elif x:\n        end\n" * 3000,
        "discount " + "[" * 97 + "1" + "]" * 97 + "\n",
    ],
    ids=["sum", "elif", "deepest"],
)
def test_long_runs_and_the_deepest_tree_print_and_come_back_from_json(text):
    spec = parse(text)
    assert unparse(spec) == text
    assert tree.Spec.model_validate_json(spec.model_dump_json()) == spec


@pytest.mark.parametrize("text", ["", "1\n2", "1 +", "a b"])
def test_anything_but_one_expression_is_refused(text):
    with pytest.raises(SpecError):
        parse_expression(text)


def test_threads_parse_at_once_and_leave_the_collector_on():
    texts = [*SHIPPED.values()] * 4
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(parse, texts)) == list(map(parse, texts))
    assert gc.isenabled()


def test_parsing_and_formatting_load_no_numerical_library():
    script = (
        "import sys, mdpspec; mdpspec.parse('a -> b'); mdpspec.format_text('a -> b');"
        "sys.exit(bool({'numpy', 'numba', 'networkx', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_larks_own_lexer_reads_the_grammar_too():
    parsed = lark_parser().parse("start -reward-> end prob 1 - .5  # why", start="statement")
    assert parsed.data == "edge"


TINY_GRAMMAR = 'statement: "a"\nbody_statement: "b"\npolicy_line: "c"\nexpression: "d"'


def test_the_grammar_cache_is_read_back_past_an_unwritable_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    places = [tmp_path / "file" / "table.json", tmp_path / "table.json"]
    assert cached_parser(TINY_GRAMMAR, places).parse("a", start="statement").children == ["a"]
    monkeypatch.delattr("lark.Lark.__init__")  # so that nothing can be analysed again
    assert cached_parser(TINY_GRAMMAR, places).parse("d", start="expression").children == ["d"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: b"",
        lambda saved: saved[:200],
        lambda saved: saved.replace(b'"a"', b'"z"'),
        lambda saved: b"[" * 100_000,
        lambda saved: b"\xff\n\xfe",
    ],
)
def test_a_damaged_grammar_cache_is_made_anew(tmp_path, damage):
    place = tmp_path / "table"
    cached_parser(TINY_GRAMMAR, [place])
    place.write_bytes(damaged := damage(place.read_bytes()))
    assert cached_parser(TINY_GRAMMAR, [place]).parse("a", start="statement").children == ["a"]
    assert place.read_bytes() != damaged


def test_the_cache_of_another_grammar_is_not_used(tmp_path):
    places = [tmp_path / "table"]
    cached_parser(TINY_GRAMMAR.replace('"a"', '"z"'), places)
    assert cached_parser(TINY_GRAMMAR, places).parse("a", start="statement").children == ["a"]
