import base64
from xml.etree import ElementTree

from tests.pictures.models import AWKWARD_NAMES, awkward, corridor, half_learned, solved


def parsed(subject):
    return ElementTree.fromstring(subject._repr_html_().replace('"><table>', '"/><table>'))


def rows(page):
    return [[cell.text for cell in row] for row in page.iter("tr")]


def test_a_solution_is_a_picture_and_a_table():
    page = parsed(solved("robot"))
    assert rows(page)[:2] == [["state", "action", "value"], ["high", "search", "16.9492"]]
    assert b"recharge" in base64.b64decode(page.find("img").get("src").partition(",")[2])


def test_a_model_lists_its_actions():
    assert ["low", "search, wait, recharge"] in rows(parsed(solved("robot").model))


def test_names_stay_text():
    assert [row[0] for row in rows(parsed(awkward()))[1:]] == AWKWARD_NAMES


def test_a_long_table_is_cut():
    assert parsed(corridor(500)).find("p").text == "And 488 more states."


def test_estimates_are_called_so():
    page = parsed(half_learned("four_by_three"))
    assert "estimated value" in rows(page)[0]
    assert "Not proved optimal" in page.find("img").get("alt")
