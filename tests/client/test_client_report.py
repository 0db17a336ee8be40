"""The saved report, in a real browser."""

from pathlib import Path

import pytest
from client.mock_server import Failure, done, point, update
from console.browser import MARKUP, browser, firefox  # noqa: F401
from selenium.webdriver import Keys

# ruff: noqa: F811

RELEASES = [
    {"id": "r4", "kind": "KIND_CANARY"},
    {"id": "r3", "kind": "KIND_RELEASE", "previous": "r2", "dev_dataset": "d2", "reason": MARKUP},
    {"id": "r2", "kind": "KIND_RELEASE", "checkpoint": "v2"},
    {"id": "r1", "kind": "KIND_FIRST", "checkpoint": "v1", "pruned": True},
]
LIVE = {"name": "m", "release": "r3"}


def dev_row(text, label, below, new, old):
    """A row that gets the (answer, score) `new` at the first `below` alphas, and then `old`."""
    answers, scores = zip(*[new] * below + [old] * (21 - below), strict=True)
    return {"text": text, "label": label, "answers": answers, "scores": scores}


def evaluated(request):
    """Feedback gets 70% right, and other rows 85%."""
    is_feedback = "collected" in request["data"][0]
    wrong = {"text": "private" if is_feedback else MARKUP, "label": "a", "answer": "b"}
    named = {key: request.get(key, "") for key in ["release", "checkpoint", "baseline"]}
    rows = {"negative_flip_rows": [wrong], "positive_flip_rows": [wrong], "wrong_rows": [wrong]}
    return done(evaluation=point(0, *(2, 12) if is_feedback else (7, 2)) | named | rows)


@pytest.fixture
def server(server):
    server.replies["ListReleases"] = {"releases": RELEASES}
    server.replies["Evaluate"] = evaluated
    return server


def open_report(server, browser, *flags, **options):
    done = server.run("report", "m", "--out", "report.html", *flags, **options)
    browser.open(Path("report.html").resolve().as_uri())
    browser.expect("h1", "m")
    return done


def measured(server):
    """What each evaluation was of, against, and on."""
    return [
        (one.get("release") or one.get("checkpoint") or one["update"], one["baseline"], rows)
        for one in server.requests("Evaluate")
        for rows in [one["data"][0].get("name") or next(iter(one["data"][0].values()))]
    ]


def test_the_page_follows_its_slider_and_keeps_text_as_text(server, browser):
    server.replies["GetModel"] = LIVE | {"update": "u1", "alpha": 0.5}
    server.replies["GetUpdate"] = update(min_score=0.5, proposal=MARKUP)
    server.replies["ListDevRows"] = {
        "rows": [
            dev_row(MARKUP, "<b>", 12, ("y", 0.9), ("<b>", 0.9)),
            dev_row("unsure", "__proto__", 3, ("__proto__", 0.4), ("__proto__", 0.5)),
            dev_row("mended", "<b>", 8, ("<b>", 0.9), ("y", 0.9)),
            dev_row("never flips", "<b>", 0, None, ("<b>", 0.9)),
        ]
    }
    open_report(server, browser)
    assert "never flips" not in Path("report.html").read_text()
    assert browser.run("return performance.getEntriesByType('resource').length") == 0
    assert browser.driver.title == "m · noflip report"
    assert browser.texts("#marks button") == ["proposed 0.35", "live 0.5"]
    assert browser.layout_faults() == []

    def shown():
        figures = browser.texts("#alpha-value, #dial .tile:first-child > b")
        return *figures, browser.texts("#dial-rows .text")

    def cursor():
        return float(browser.run("return document.querySelector('.cursor').getAttribute('cx')"))

    assert shown() == ("0.50", "83.00%", [MARKUP])
    browser.tab_to("alpha")
    browser.press(Keys.HOME)
    assert shown() == ("0.00", "86.00%", [MARKUP, "unsure"])
    assert browser.texts("#dial td") == ["<b>", "3", "1", "1", "__proto__", "1", "1", ""]
    leftmost = cursor()
    browser.press(Keys.RIGHT * 5)
    assert shown() == ("0.25", "84.00%", [MARKUP]) and cursor() > leftmost
    assert browser.texts("#dial code") == ["noflip retune m --alpha 0.25"]
    browser.press(Keys.END)
    assert shown() == ("1.00", "80.00%", []) and browser.texts("#dial td") == []
    browser.click("#mark-proposed")
    browser.click("#dial-rows-fixed")
    assert shown() == ("0.35", "84.00%", ["mended"])


def test_the_page_shows_what_is_live_against_the_first_kept_release(server, browser):
    counts = {"pins": 3, "broken_pins": 1, "overridden_pins": 1, "fixes": 1, "feedback_rows": 100}
    server.replies["GetModel"] = LIVE | counts
    fixed = RELEASES[1] | {"fixes": [{"pin": "p3"}], "against_previous": point(0, 5, 4)}
    server.replies["ListReleases"] = {"releases": [RELEASES[0], fixed, *RELEASES[2:]]}
    pins = [{"id": "p3", "held": True}, {"id": "p2", "override": True}, {"id": "p1"}]
    server.replies["ListPins"] = {"pins": [pin | {"text": MARKUP} for pin in pins]}
    open_report(server, browser, "--data", "rows.csv")

    sources = ["rows.csv", "d2", "COLLECTED_FEEDBACK"]
    assert measured(server) == [("r3", "r2", rows) for rows in sources]
    assert browser.texts("#figures .tile > b") == ["85.00%", "2", "7", "15"]
    browser.expect("#figures", "The figures include fixes, but leave out 1 override.")
    assert browser.texts("#pins .badge") == ["broken", "overridden", "has a fix"]
    assert browser.texts(".timeline .live .figures span") == ["5 fixed", "4 broken", "against r2"]
    assert browser.texts(".name .badge") == ["1 broken pin"]
    assert browser.texts("#releases button, #pins button, #figures .link") == []
    browser.click("#figure-source [value=feedback]")
    browser.expect("#figures .tile", "70.00%")
    assert "private" not in Path("report.html").read_text()


def test_a_checkpoint_without_dev_rows_is_measured_on_those_of_the_live_release(server, browser):
    server.replies["GetModel"] = LIVE | {"pending_update": "u2"}
    server.replies["GetUpdate"] = update(id="u2", dev_dataset="d7")
    server.replies["GetCheckpoint"] = {"id": "v9"}
    open_report(server, browser, "--checkpoint", "v9")
    assert measured(server) == [("v9", "r3", "d2"), ("r3", "r2", "d2"), ("u2", "r3", "d7")]
    assert browser.texts("#figure-subject :checked") == ["checkpoint v9"]
    browser.expect("#dial", "u2 is not live. Callers get r3.")


def test_only_a_measurement_that_was_asked_for_can_fail_the_report(server, browser):
    server.replies["GetModel"] = LIVE | {"update": "u1", "feedback_rows": 5001}
    server.replies["GetUpdate"] = update()
    server.replies["Evaluate"] = server.replies["ListDevRows"] = Failure("DATA_LOSS", "it is gone")
    for flags in [["--data", "rows.csv"], ["--update", "u1"]]:
        assert "it is gone" in server.run("report", "m", "--out", "r.html", *flags, code=1).stderr
        assert not Path("r.html").exists()

    warnings = open_report(server, browser).stderr
    assert "no dial for u1" in warnings and "up to 5,000 rows of feedback" in warnings
    browser.expect("#figures", "Not measured. It is gone.")


def test_a_model_that_cannot_answer_gets_a_report_and_no_job(server, browser):
    server.replies["GetModel"] = LIVE | {"problem": MARKUP}
    open_report(server, browser)
    browser.expect(".notice.critical", f"Cannot answer. {MARKUP}")
    assert measured(server) == [] and browser.texts(".timeline .id") == ["r4", "r3", "r2", "r1"]


@pytest.mark.parametrize(
    ("task", "counts"),
    [
        ("TASK_PARSE", ["IN:A", "2", "2", ""]),
        ("TASK_CLASSIFY", ["[IN:A [SL:X a ] ]", "1", "1", "", "[IN:A ]", "1", "1", ""]),
    ],
)
def test_trees_count_by_their_intent_and_a_change_of_meaning_is_shown(
    server, browser, task, counts
):
    conflicts = {"summary": MARKUP, "changed": [{"rows": 9, "correct": 20 - i} for i in range(21)]}
    server.replies["GetModel"] = LIVE | {"update": "u1", "alpha": 0.75, "task": task}
    server.replies["GetUpdate"] = update(conflicts=conflicts)
    trees = ["[IN:A [SL:X a ] ]", "[IN:A ]"]
    rows = [dev_row(tree, tree, 20, ("[IN:B ]", 0.9), (tree, 0.9)) for tree in trees]
    server.replies["ListDevRows"] = {"rows": rows}
    open_report(server, browser)
    (changes,) = browser.texts("#changes")
    assert changes.startswith(MARKUP) and changes.endswith("5 of 9 changed.")
    assert browser.texts("#dial td") == counts


DRAWN = """
const all = (query) => [...document.querySelectorAll(query)];
const centre = (circle) => [circle.cx.baseVal.value, circle.cy.baseVal.value];
// The colour of the band under each measured place, a little way in from the map's edge.
const brightness = (map) => all(`${map} .spot`).map((spot) => {
  const [x, y] = centre(spot);
  const at = new DOMPoint(x + (x > 200 ? -1.3 : 1.3), y + (y > 150 ? -1.3 : 1.3));
  const band = all(`${map} path`).find((path) =>
    path.isPointInFill(at.matrixTransform(DOMMatrix.fromMatrix(path.getCTM()).inverse())));
  return +band.getAttribute("fill").split(",")[1];
});
return {
  table: all("#comparison tbody tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
  dashed: all(".line polyline").map((line) => getComputedStyle(line).strokeDasharray !== "none"),
  matched: all(".line.blend .matched").map(centre),
  target: document.querySelector("#comparison .level").y1.baseVal.value,
  loss: brightness("#loss-map"), accuracy: brightness("#accuracy-map"),
};
"""


def comparison():
    """u1 meets the target with 2 flips, u2 with 1, and u3 never."""
    curves = [
        [point(0, 10, 4), point(0.5, 7, 2), point(1, 0, 0)],
        [point(0, 10, 2), point(0.5, 7, 1), point(1, 0, 0)],
        [point(0, 4, 3), point(0.5, 3, 1), point(1, 0, 0)],
    ]
    recipe = {"method": "ewc", "strength": 0.1, "soup": 4}
    fisher = {"blend": "BLEND_KIND_FISHER", "recipe": recipe, "training_seconds": 150}
    entries = [
        {
            "update": "u1",
            "points": curves[0],
            "matched": curves[0][1],
            "recipe": {"method": MARKUP},
        },
        {"update": "u2", "points": curves[1], "matched": curves[1][1], **fisher},
        {"update": "u3", "points": curves[2]},
    ]
    with_old = {"kind": "KIND_OLD_WITH_NEW", "updates": ["u2"], "points": curves[1]}
    ensembles = [with_old | {"matched": curves[1][1]}]
    return {"model": "m", "target_accuracy": 0.85, "entries": entries, "ensembles": ensembles}


def test_compare_prints_each_update_where_it_meets_the_target(server):
    server.replies["Compare"] = done(comparison=comparison())
    lines = server.run("compare", "m", "u1", "u2,u3", "--accuracy", "0.85").stdout.splitlines()
    assert server.requests("Compare") == [
        {"model": "m", "updates": ["u1", "u2", "u3"], "accuracy": 0.85}
    ]
    assert [" ".join(line.split()) for line in lines if line.startswith(("u2", "u3"))] == [
        "u2 ewc 0.1 4 Fisher 2.5 min 0.50 86.00% (70.0-90.0) 1 1.00% (0.0-10.0) 50%",
        "u3 imported plain 0.50 82.00% (70.0-90.0) 1 1.00% (0.0-10.0) below target",
        "u2 old with new ensemble 0.50 86.00% (70.0-90.0) 1 1.00% (0.0-10.0) 50%",
    ]


@pytest.mark.parametrize("has_update", [True, False])
def test_the_page_draws_a_comparison_a_plane_and_a_barrier(server, browser, has_update):
    def place(x, y, **more):
        return {"x": x, "y": y, "loss": 1 + x, "point": point(0, 5 * y, x), **more}

    corners = [place(0, 0, checkpoint="v1"), place(2, 0, checkpoint="v2")]
    corners.append(place(1, 2, checkpoint="<img>"))
    grid = [place(x, y) for y in range(3) for x in range(3)]
    plane = {"checkpoints": corners, "resolution": 3, "grid": grid, "warnings": [MARKUP]}
    # Three marks crowd one end of the dial, and the budget lies on the curve.
    canary = {"release": "r4", "update": "u1", "alpha": 0.95}
    dial = {"update": "u1", "alpha": 1, "canary": canary, "max_nfr": 0.04}
    server.replies["GetModel"] = LIVE | (dial if has_update else {})
    barrier = {"low": 0.4, "high": 0.9, "summary": MARKUP}
    server.replies["GetUpdate"] = update(barrier=barrier, proposed_alpha=1)
    server.replies["Compare"] = done(comparison=comparison())
    server.replies["MapPlane"] = done(plane=plane)
    parts = ["--compare", "all", "--plane", "v1,v2,v3", "--data", "-", "--request-id", "x"]
    open_report(server, browser, *parts, stdin="text,label\nhi,a\n")
    (compared,), (mapped,) = server.requests("Compare"), server.requests("MapPlane")
    assert "updates" not in compared and compared["data"] == mapped["data"]
    jobs = [compared, mapped, *server.requests("Evaluate")]
    assert len({job["request_id"] for job in jobs}) == len(jobs) == 4

    assert browser.layout_faults() == []
    seen = browser.run(DRAWN)
    assert len(browser.texts("#dial, #barrier")) == 2 * has_update
    assert [row[:5] + row[-1:] for row in seen["table"]] == [
        ["u1", MARKUP, "plain", "", "0.50", "100%"],
        ["u2", "ewc, strength 0.1, soup of 4", "Fisher", "2.5 min", "0.50", "50%"],
        ["u3", "imported", "plain", "", "0.50", "below target"],
        ["u2", "old with new", "ensemble", "", "0.50", "50%"],
    ]
    assert sorted(seen["dashed"]) == [False, False, False, True]
    (_, fewer_y), (_, on_target) = sorted(seen["matched"])
    assert fewer_y < on_target == pytest.approx(seen["target"])
    assert browser.texts("#nfr-map .corners") == ["v1 0% · v2 2% · <img> 1%"]
    assert seen["loss"][0] > seen["loss"][1] > seen["loss"][2] == seen["loss"][8]
    assert seen["accuracy"][0] < seen["accuracy"][3] < seen["accuracy"][6]
    assert browser.texts("#plane .notice") == [f"{MARKUP}."]
    browser.resize(360)
    assert browser.layout_faults() == []
