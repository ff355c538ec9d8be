import io
import math
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text

import mdpspec
from mdpspec.model.criterion import Criterion
from mdpspec.pictures import colors
from mdpspec.pictures.captions import number, rounded_up
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.plots.curves import band_of
from mdpspec.pictures.saving import save_curves
from mdpspec.pictures.sweep import save_sweep
from mdpspec.pictures.views import picture_of
from tests.pictures.models import AWKWARD_NAMES, awkward, half_learned, solved, solved_text
from tests.random_models import random_model


@pytest.fixture
def writing(monkeypatch):
    """Each text that is drawn on the latest picture, with its bounds in shares of the picture."""
    drawn, draw, save = {}, Text.draw, Figure.savefig

    def recording(text, renderer):
        if text.get_visible() and text.get_text():
            shares = text.get_figure(root=True).transFigure.inverted()
            drawn[text] = text.get_window_extent(renderer).transformed(shares)
        draw(text, renderer)

    def saving(figure, *arguments, **named):
        drawn.clear()
        save(figure, *arguments, **named)

    monkeypatch.setattr(Text, "draw", recording)
    monkeypatch.setattr(Figure, "savefig", saving)
    return drawn


def words(writing):
    return [text.get_text() for text in writing]


def render(solution, **options):
    return picture_of(solution, PictureOptions.of(**options)).render("png")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("four_by_three", ["0.812", "0.705", "move(up)", "wall, or never reached", "terminal"]),
        ("gridworld", ["24.4", "22.0", "11.7", "+10", "jump", "tied with the chosen action"]),
        ("frozen_lake", ["+1\non entry"]),
        ("car_rental", ["first", "second", "move(·)", "–4", "5"]),
        ("bus_engine", ["cost", "keep", "replace", "mileage"]),
        ("airline", ["steps left", "seats", "offer(400)"]),
        ("access_control", ["Bias", "accept", "reject", "priority"]),
        ("gambler", ["stake(·)", "capital", "terminal"]),
        ("sysadmin", ["up[0:4]", "1011", "reboot(·)"]),
    ],
)
def test_plots_say_what_the_books_do_and_no_labels_collide(writing, name, expected):
    render(solved(name))
    assert set(expected) <= set(words(writing))
    for text, box in writing.items():
        assert 0 <= box.x0 < box.x1 <= 1, text
        assert 0 <= box.y0 < box.y1 <= 1, text
    lows, highs = np.array([box.get_points() for box in writing.values()]).swapaxes(0, 1)
    overlaps = ((lows[:, None] < highs) & (highs[:, None] > lows)).all(axis=2).sum(axis=1)
    assert [text for text, count in zip(writing, overlaps, strict=True) if count > 1] == []


@pytest.mark.parametrize("view", ["grid", "heatmap", "steps", "curve"])
def test_an_unproved_policy_never_looks_proved(writing, view):
    render(half_learned("four_by_three"), view=view)
    text = " ".join(words(writing))
    assert "Not proved optimal" in text
    assert "Estimated value" in text
    assert "optimal" not in text.replace("Not proved optimal", "").lower()


def test_a_policy_that_draws_is_not_taken_for_terminal(writing):
    # Sutton and Barto's figure 3.2.
    render(mdpspec.evaluate(solved("gridworld").model, "random"))
    assert {"8.79", "−1.86"} <= set(words(writing))
    assert "terminal" not in words(writing)
    assert "Not optimal" in " ".join(words(writing))


def test_names_stay_text_even_under_a_users_tex_settings(writing):
    with matplotlib.rc_context({"text.usetex": True}):
        render(awkward(), view="steps", title="$\\frac$")
        assert matplotlib.rcParams["text.usetex"]
    assert set(AWKWARD_NAMES[1:]) <= set(words(writing))


def test_infinite_values_have_a_key(writing):
    solution = solved_text(
        "discount 1\nvar a in 0..3\nvar b in 0..1\nterminal when a == 0\n"
        "action go:\n    cost 1\n    a' = a - (a < 3)\n"
    )
    for view in "heatmap", "steps":
        render(solution, view=view)
        assert "value −∞" in words(writing)


def test_boxes_are_where_the_cells_are_painted():
    solution = solved("four_by_three")
    ends = [solution.model.states.find(f"x=4, y={y}") for y in (2, 3)]
    png, boxes = picture_of(solution, PictureOptions()).render_with_boxes("png", ends)
    pixels = imread(io.BytesIO(png))
    for box, color in zip(boxes, (colors.REWARDS[0], colors.REWARDS[-1]), strict=True):
        x, y = (3 * box.left + box.right) / 4, (3 * box.top + box.bottom) / 4
        found = pixels[int(y * len(pixels)), int(x * pixels.shape[1])]
        assert found == pytest.approx(matplotlib.colors.to_rgba(color), abs=0.01)


@pytest.mark.parametrize("name", ["robot", "three_months"])
@pytest.mark.parametrize(
    ("extension", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_files_are_reproducible(tmp_path, name, extension, start):
    paths = tmp_path / f"a.{extension}", tmp_path / f"b.{extension}"
    for path in paths:
        solved(name).save(path)
    content = paths[0].read_bytes()
    assert content.startswith(start)
    assert content == paths[1].read_bytes()
    assert b"CreationDate" not in content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_any_criterion_can_be_plotted(writing, seed):
    criteria = (
        Criterion(0.9, minimize=True),
        Criterion(),
        Criterion(horizon=3),
        Criterion(average=True),
    )
    model = random_model(seed, criteria[seed % 4], states=1 + seed**2)
    render(mdpspec.solve(model, "exact"), axes="state,steps_left" if seed == 6 else "state")
    assert "state" in words(writing)


def test_bands_hold_the_median_and_the_extremes_of_few_seeds():
    runs = [[(1, 5), (3, 1)], [(1, math.inf), (2, 4), (3, 0)], [(1, 7), (3, 2)]]
    histories = [[{"updates": x, "loss": y} for x, y in run] for run in runs]
    band = band_of(histories, "updates", "loss")
    assert np.array(band).tolist() == [[1, 2, 3], [5, 4, 0], [7, 5, 1], [math.inf, 7, 2]]


def test_curves_name_each_learner(writing, tmp_path):
    model = solved("cliff").model
    histories = {
        method: [mdpspec.solve(model, method, seed, episodes=5).history for seed in range(2)]
        for method in ("sarsa", "q-learning")
    }
    save_curves({**histories, "exact": [()]}, tmp_path / "curves.png")
    assert {"sarsa", "q-learning", "episodes"} <= set(words(writing))
    assert "exact" not in words(writing)


def test_a_sweep_marks_changes_failures_and_doubt(writing, tmp_path):
    points = [
        {"params": {"p": p, "mode": mode}, "start_value": value, "policy_changed": p == 2}
        for mode in ("_a", "$b$")
        for p, value in ((1, 3.0), (2, 4.0), (3, None), (4, -math.inf))
    ]
    points[0] |= {"optimal": False, "loss": 0.5}
    save_sweep(points, tmp_path / "sweep.png", value_name="cost")
    expected = {"mode=_a", "mode=$b$", "the policy changed", "failed", "−∞", "Cost by p"}
    assert expected | {"Not proved optimal at 1 of 8 points."} <= set(words(writing))
    assert "Proved" not in " ".join(words(writing))
    save_sweep(points[1:2], tmp_path / "sweep.png")
    assert "From the start. Proved optimal at every point." in words(writing)


def test_values_that_share_an_offset_are_told_apart():
    solution = replace(solved("robot"), state_values=np.array([1e6 + 0.25, 1e6 + 0.5]))
    shading = colors.Shading.of(solution, np.arange(2))
    assert [shading.text(each) for each in shading.values] == ["1,000,000.250", "1,000,000.500"]


def test_numbers():
    values = [12345.6, -0.0, -1e-14, 2.5e20, -math.inf]
    assert list(map(number, values)) == ["12,346", "0", "−1e−14", "2.5e20", "−∞"]
    assert rounded_up(1.231) == "1.24"


@pytest.mark.parametrize("ramp", [colors.REWARDS, colors.COSTS, colors.AMOUNTS])
def test_ramps_darken_steadily_so_that_hue_is_not_needed(ramp):
    rgb = matplotlib.colors.to_rgba_array(ramp)[:, :3]
    assert np.all(np.diff(rgb**2.2 @ [0.2126, 0.7152, 0.0722]) < 0)


def test_the_command_line_passes_its_options_on(mdpspec_command, tmp_path):
    spec = mdpspec.example("four_by_three")
    done = mdpspec_command("solve", spec, "-o", "p.svg", "--axes", "x", "--where", "y=3")
    assert "↑  #  ↑  T" in done.stdout
    assert "Where y=3." in (tmp_path / "p.svg").read_text(encoding="utf-8")
    assert mdpspec_command("solve", spec, "-o", "p.svg", "--where", "y").returncode == 2
