"""The report, driven in a real browser."""

import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

import mdpspec
from mdpspec.pictures.report import contents
from mdpspec.pictures.saving import save_picture
from tests.pictures.models import (
    AWKWARD_NAMES,
    awkward,
    corridor,
    half_learned,
    solved,
    solved_text,
)

OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed.")
    assert chromium, "CI must install Chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFF_THE_NETWORK)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report. None may ask for anything, fail, or raise a dialog."""
    context, path, troubles = browser.new_context(offline=True), tmp_path / "report.html", []

    def requested(request):
        if request.url != path.as_uri() and not request.url.startswith("data:"):
            troubles.append(request.url)

    def open_report(subject, width=1300, **options):
        save_picture(subject, path, **options)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 1000})
        page.on("request", requested)
        for event in "pageerror", "console", "dialog":  # a blocked request shows on the console
            page.on(event, troubles.append)
        page.goto(path.as_uri())
        return page

    yield open_report
    context.close()
    assert not troubles


def rows(page, selector):
    return [row.split("\t") for row in page.locator(f"{selector} tbody tr").all_inner_texts()]


def marker(page):
    box = page.locator(".marker").first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, box["width"]


def test_clicking_a_cell_shows_its_q_values_and_outcomes(opened):
    page = opened(solved("four_by_three"))
    assert page.inner_text("#verdict").startswith("Proved optimal")
    assert page.inner_text("#selected") == "x=1, y=1"
    x, y, cell = marker(page)
    page.mouse.click(x + 2 * cell, y - 2 * cell)
    assert page.inner_text("#selected") == "x=3, y=3"
    assert rows(page, "#actions")[0][:2] == ["move(right)chosen", "0.917808"]
    assert rows(page, "#outcomes")[0] == ["x=4, y=3", "0.8", "−0.04"]
    page.click("#actions >> text=move(left)")
    assert rows(page, "#outcomes")[0][0] == "x=2, y=3"
    page.mouse.click(x + cell, y - cell)  # the wall
    assert page.inner_text("#selected") == "No state selected"


def test_a_graph_can_be_zoomed_dragged_and_still_clicked(opened):
    page = opened(solved("robot"))
    page.click("#rows >> text=low")
    page.locator("#viewport").scroll_into_view_if_needed()
    *_, width = marker(page)
    page.click("#zoom-in")
    x, y, zoomed = marker(page)
    assert zoomed == pytest.approx(1.5 * width, rel=0.02)
    view = page.locator("#viewport").bounding_box()
    page.mouse.move(view["x"] + 300, view["y"] + 50)
    page.mouse.down()
    page.mouse.move(view["x"] + 260, view["y"] + 50, steps=3)
    page.mouse.up()
    assert marker(page)[0] == pytest.approx(x - 40, abs=1)
    assert page.inner_text("#selected") == "low"
    page.mouse.click(view["x"] + 5, view["y"] + 5)
    assert page.inner_text("#selected") == "No state selected"
    page.mouse.click(x - 40, y)
    assert page.inner_text("#selected") == "low"


def test_the_table_searches_sorts_and_pages(opened):
    page = opened(solved("gridworld"))
    for _ in range(2):
        page.click("#columns >> text=Value")
    assert rows(page, "#states")[0][0] == "row=0, col=1"
    page.click("#page-on")
    assert page.inner_text("#count") == "21 to 25 of 25."
    assert rows(page, "#states")[-1][0] == "row=4, col=4"
    page.fill("#search", "COL=2 row=3")
    assert [row[0] for row in rows(page, "#states")] == ["row=3, col=2"]


def test_everything_works_by_keyboard(opened):
    page = opened(solved("cliff"))
    width = marker(page)[2]

    def tab_to(name):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == name:
                return
        pytest.fail(f"Tab does not reach {name}.")

    tab_to("viewport")
    page.keyboard.press("+")
    assert marker(page)[2] > 1.4 * width
    page.keyboard.press("]")
    assert page.inner_text("#selected") == "row=3, col=11"
    tab_to("step-on")
    page.keyboard.press("Enter")
    assert page.inner_text("#selected") == "row=2, col=0"
    tab_to("step")
    page.keyboard.press("End")
    assert "Step 13 of 13" in page.inner_text("#step-text")
    assert "Total reward: −13." in page.inner_text("#step-text")
    tab_to("search")
    page.keyboard.type("row=0 col=5")
    for _ in range(page.locator("#columns th").count() + 1):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text("#selected") == "row=0, col=5"


def test_names_stay_text_and_fit_a_narrow_screen(opened):
    rules = "policy optimal:\n    </pre><script>alert(2)</script> $x"
    page = opened(replace(awkward(), rules=rules), width=340, title="</title><script>alert(3)")
    assert [row[0] for row in rows(page, "#states")] == AWKWARD_NAMES
    assert page.inner_text("#rules pre") == rules
    assert page.title() == "</title><script>alert(3)"
    assert page.locator("script").count() == 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_a_learners_report_warns_and_has_its_curve(opened):
    page = opened(half_learned("four_by_three"), width=340)
    assert page.inner_text("#verdict").startswith("Not proved optimal")
    assert "Estimated value" in page.inner_text("#columns")
    assert page.locator("#learning img").evaluate("image => image.naturalWidth") > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_a_small_default_solve_comes_with_rules_and_a_curve(opened):
    page = opened(mdpspec.solve(solved("robot").model))
    assert "low: recharge" in page.inner_text("#rules")
    assert "median of 5 seeds" in page.get_attribute("#learning img", "alt")


def test_a_large_report_says_what_it_leaves_out(opened, monkeypatch):
    monkeypatch.setattr(contents, "MOST_STATES", 300)
    page = opened(corridor(2_000))
    assert "describes 300 of 2,000 states" in page.inner_text("header")
    assert "leaves out 1,700" in page.inner_text("#count")
    page.fill("#step", "200")
    assert page.inner_text("#selected") == "cell=200"
    assert "The sample stops here" in page.inner_text("#step-text")


def test_infinite_costs_sort_last(opened):
    text = "discount 1\nminimize cost\nterminal done\ntrap -> trap cost 1\na -> done cost 2\n"
    page = opened(solved_text(text))
    page.click("#columns >> text=Cost")
    assert [row[-1] for row in rows(page, "#states")] == ["0", "2", "∞"]


def test_an_unsolved_model_has_no_verdict(opened):
    page = opened(solved("robot").model)
    assert page.locator("#verdict").count() == 0
    assert rows(page, "#states")[1] == ["low", "search, wait, recharge"]
    assert rows(page, "#outcomes") == [["high", "0.8", "2"], ["low", "0.2", "2"]]
