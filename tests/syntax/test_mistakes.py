"""Each line of `mistakes.txt` is a faulty text, with ⏎ for a line end.

`mistakes.snapshot` holds what each is told. `python -m tests.syntax.test_mistakes` rewrites it.
"""

from pathlib import Path

import pytest

from mdpspec.diagnostics import Source, render_all
from mdpspec.syntax.parser import parse_recovering

SNAPSHOT = Path(__file__).with_name("mistakes.snapshot")
TEXTS = SNAPSHOT.with_suffix(".txt").read_text(encoding="utf-8").splitlines()


def mistakes_in(text):
    return parse_recovering(Source(text=text))[1]


def report():
    sources = [Source("a.mdp", text.replace("⏎", "\n")) for text in TEXTS]
    return "".join(render_all(mistakes_in(each.text), each) + "\n\n" for each in sources)


def test_messages_are_those_of_the_snapshot():
    assert report() == SNAPSHOT.read_text(encoding="utf-8")


@pytest.mark.parametrize("text", TEXTS)
def test_a_mistake_is_reported_once_and_its_replacement_mends_it(text):
    lines = text.split("⏎")
    for _ in range(2):  # a few hold the same slip twice
        (mistake,) = mistakes_in("\n".join(lines))
        if mistake.replacement is None:
            assert mistake.hint
            return
        number, first, _, stop = mistake.span
        line = lines[number - 1]
        lines[number - 1] = line[: first - 1] + mistake.replacement + line[stop - 1 :]
        if not mistakes_in("\n".join(lines)):
            return
    pytest.fail("the replacements did not mend it")


if __name__ == "__main__":
    SNAPSHOT.write_text(report(), encoding="utf-8")
