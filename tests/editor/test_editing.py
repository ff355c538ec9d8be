import json
import time
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel
from pygments import token
from pygments.lexers import get_lexer_by_name

import mdpspec
from mdpspec.build.lowering import builtins
from mdpspec.editor import vocabulary, worker
from mdpspec.editor.document import Document
from mdpspec.syntax.tokens import KEYWORDS
from tests.syntax.mutations import SHIPPED

RULES = """discount 0.9
let twice(n) = 2 * n
var sky in {sun, rain} = sun
action a(n in 0..1) when sky == "sun":
    d ~ bernoulli(0.5)
    reward twice(n) + sum(i for i in 0..2) + d
action b(n in 0..1):
    sky' ~ {sun: 0.5, rain: 0.5}
    cost n
policy p:
    a(1) when sky == sun
    b(0)
"""


def renamed(line, column, name):
    document = Document(RULES)
    lines = RULES.split("\n")
    for span, text in reversed(document.renaming(document.use_at(line, column).symbol, name)):
        old = lines[span.line - 1]
        lines[span.line - 1] = old[: span.column - 1] + text + old[span.end_column - 1 :]
    return "\n".join(lines)


def test_rename_keeps_to_the_scope():
    assert renamed(4, 10, "k") == RULES.replace("a(n", "a(k").replace("twice(n) +", "twice(k) +")
    assert renamed(5, 5, "k") == RULES.replace("d ~", "k ~").replace("+ d", "+ k")
    assert renamed(3, 5, "air") == RULES.replace("sky", "air")
    assert renamed(3, 13, "dry") == RULES.replace('"sun"', "dry").replace("sun", "dry")
    assert renamed(11, 5, "go") == RULES.replace(" a(", " go(")


@pytest.mark.parametrize("name", ["sky", "rain", "d", "if", "a b"])
def test_rename_refuses_a_name_that_would_change_the_model(name):
    with pytest.raises(mdpspec.UsageError):
        renamed(4, 10, name)


def test_check_reports_other_mistakes_beside_those_of_syntax_but_none_that_follow_from_them():
    text = "discount: 0.9\nparam p = 0,5\nparam wage = 1\na -> a reward p\nb -> a reward waeg"
    found = [(each.span.line, each.code) for each in mdpspec.check(text)]
    assert found == [(1, "setting-sign"), (2, "decimal-comma"), (5, "unknown-name")]


def test_check_explores_states_unless_told_not_to():
    text = "discount 0.9\nvar x in 0..1 = 0\naction up: x' = x + 1"
    assert [each.span.line for each in mdpspec.check(text)] == [3]
    assert mdpspec.check(text, explore=False) == []


@pytest.mark.parametrize("size", range(0, len(RULES), 7))
def test_half_typed_text_is_checked_and_completed(size):
    text = RULES[:size]
    assert all(each.code for each in mdpspec.check(text, explore=False))
    lines = text.split("\n")
    assert "reward" in Document(text).completions(len(lines), len(lines[-1]) + 1)


def test_the_worker_is_stopped_when_a_job_takes_too_long(monkeypatch):
    own = worker.Worker()
    with monkeypatch.context() as patch:
        patch.setattr(worker, "MOST_SECONDS", 0.2)
        assert own.run(lambda: False, time.sleep, 3600) is None
    assert own.run(lambda: False, abs, -3) == 3
    own.stop()


def test_the_highlighted_words_are_the_languages():
    groups = [
        vocabulary.STATEMENT_WORDS,
        vocabulary.CONTROL_WORDS,
        vocabulary.OPERATOR_WORDS,
        vocabulary.CONSTANT_WORDS,
    ]
    assert set().union(*groups) == KEYWORDS
    assert set(vocabulary.FUNCTIONS) == set(builtins.FUNCTIONS)
    assert set(vocabulary.DISTRIBUTIONS) == set(builtins.DISTRIBUTIONS)
    path = Path(__file__).parents[2] / "editors/vscode/syntaxes/mdpspec.tmLanguage.json"
    patterns = "\n".join(each.get("match", "") for each in json.loads(path.read_text())["patterns"])
    for words in [*groups, vocabulary.FUNCTIONS + vocabulary.DISTRIBUTIONS]:
        assert f"({'|'.join(words)})" in patterns


def test_pygments_finds_the_lexer_and_it_reads_every_shipped_spec():
    lexer = get_lexer_by_name("mdpspec")
    for text in SHIPPED.values():
        assert token.Error not in {kind for kind, _ in lexer.get_tokens(text)}
    kinds = {text: kind for kind, text in lexer.get_tokens("start -reward-> end cost 2")}
    assert [kinds[word] for word in ("start", "reward", "end", "cost")] == [
        *(token.Name, token.Name.Function, token.Name, token.Keyword)
    ]


def test_the_magic_solves_a_cell_in_a_real_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    manager, kernel = start_new_kernel(startup_timeout=120, cwd=tmp_path)

    def run(code):
        messages = []
        kernel.execute_interactive(code, output_hook=messages.append, timeout=300)
        return json.dumps([message["content"] for message in messages[2:]])

    try:
        run("%load_ext mdpspec")
        spec = "discount 0.5\nparam pay = 1\ndesk -work-> desk reward pay\ndesk -nap-> desk"
        shown = run(f"%%mdp best --set pay=3\n{spec}")
        assert "text/html" in shown
        assert "work" in shown
        assert "'6.000'" in run("f'{best.start_value:.3f}'")
        refused = run("%%mdp\ndiscount 0,9")
        assert "<cell>:2:10: error" in refused
        assert "Traceback" not in refused
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(("column", "new_name"), [(14, "goal"), (17, "H"), (17, "hail")])
def test_a_symbol_is_not_renamed_out_of_or_into_quoted_text(column, new_name):
    document = Document('var spot in {G, ice}\nlet near = "HG"[1] == spot\nlet other = "hail"')
    symbol = document.use_at(1, column).symbol
    with pytest.raises(mdpspec.UsageError, match="quoted text of line"):
        document.renaming(symbol, new_name)
