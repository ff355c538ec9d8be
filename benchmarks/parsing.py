"""How fast edge files are parsed and formatted, against Lark alone on the same grammar."""

import time

from benchmarks.harness import in_fresh_process, print_table, times

SIZES = (10_000, 100_000)
LINES = {
    "plain numbers": "s{state} -a{action}-> s{target} prob 0.5 reward {reward}",
    "fractions and comments": "s{state} -a{action}-> s{target} prob 1/2 reward {reward}  # a note",
    "longer expressions": "s{state} -a{action}-> s{target} prob (1 - p) / 2 reward {reward}",
}


def edge_file(form: str, size: int) -> str:
    return "\n".join(
        LINES[form].format(
            state=at // 4, action=at // 2 % 2, target=at * 7 % (size // 4), reward=at % 199 / 8 - 9
        )
        for at in range(size)
    )


def lines_a_second(job: str, form: str, size: int) -> tuple[float, int]:
    """The rate, and how many edges came out."""
    from mdpspec.memory import collector_paused
    from mdpspec.syntax.formatter import format_text
    from mdpspec.syntax.grammar import lark_parser
    from mdpspec.syntax.parser import parse

    text, lark = edge_file(form, size), lark_parser()
    began = time.perf_counter()
    if job == "lark":
        with collector_paused():
            edges = len([lark.parse(line, start="statement") for line in text.split("\n")])
    else:
        edges = len(parse(text).statements) if job == "parse" else format_text(text).count("\n")
    return size / (time.perf_counter() - began), edges


def row(form: str, size: int) -> list[object]:
    ours, lark, formatted = runs = [
        in_fresh_process(lines_a_second, job, form, size) for job in ("parse", "lark", "format")
    ]
    if failure := next((run.failure for run in runs if run.failure), None):
        return [form, f"{size:,}", failure, "", "", "", ""]
    assert {run.result[1] for run in runs} == {size}
    rates = [f"{run.result[0]:,.0f}" for run in (ours, lark, formatted)]
    ratio = times(ours.result[0] / lark.result[0])
    return [form, f"{size:,}", rates[0], f"{ours.megabytes:.0f}", rates[1], ratio, rates[2]]


def main() -> None:
    header = ["Edges with", "Lines", "`parse`, lines/s", "Peak MB", "Lark's bare trees, lines/s"]
    rows = [row(form, size) for form in LINES for size in SIZES]
    print_table([*header, "Speed-up", "`format_text`, lines/s"], rows)


if __name__ == "__main__":
    main()
