"""The HTML report, in a real browser."""

import json
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import pytest
from client.mock_server import done, point, update
from support.needs import missing

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"><!-- /*SCRIPT*/"

# Moves the slider as a person would, and notes what the page shows each time.
PROBE = """<script>
const read = (query) => [...document.querySelectorAll(query)].map((e) => e.textContent.trim());
const look = () => ({
  alpha: read("#alpha-value")[0], accuracy: read("#accuracy")[0], rows: read("#rows .text"),
  labels: read("#labels td"), command: read("#command")[0],
  cursor: +document.querySelector(".cursor").getAttribute("cx"),
});
const seen = { start: look(), marks: read("#marks button") };
const dial = document.querySelector("input[type=range]");
for (const alpha of [0, 0.25, 1]) {
  dial.value = alpha;
  dial.dispatchEvent(new Event("input"));
  seen[alpha] = look();
}
document.querySelector("#marks .proposed").click();
document.querySelector("#show-fixed").click();
Object.assign(seen, { fixed: look(), title: document.title, images: document.images.length });
document.body.textContent = JSON.stringify(seen);
</script>"""


def dev_row(text, label, below, new, old):
    """A row that gets the (answer, score) `new` at the first `below` alphas, and then `old`."""
    answers, scores = zip(*[new] * below + [old] * (21 - below), strict=True)
    return {"text": text, "label": label, "answers": answers, "scores": scores}


def in_browser(page):
    browser = shutil.which("chromium") or missing("chromium is not installed")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [browser, *flags, f"--user-data-dir={page.parent / 'profile'}", "--dump-dom"]
    dom = subprocess.run(
        [*command, page.as_uri()], capture_output=True, text=True, check=True, timeout=120
    ).stdout
    return json.loads(unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))


def test_the_page_follows_its_slider_and_keeps_text_as_text(server, tmp_path):
    server.replies["GetModel"] = {"name": "m", "update": "u1", "alpha": 0.5}
    server.replies["GetUpdate"] = update(min_score=0.5, proposal=MARKUP)
    server.replies["ListDevRows"] = {
        "rows": [
            dev_row(MARKUP, "<b>", 12, ("y", 0.9), ("<b>", 0.9)),
            dev_row("unsure", "__proto__", 3, ("__proto__", 0.4), ("__proto__", 0.5)),
            dev_row("mended", "<b>", 8, ("<b>", 0.9), ("y", 0.9)),
            dev_row("never flips", "<b>", 0, None, ("<b>", 0.9)),
        ]
    }
    server.run("report", "m", "--out", "report.html")
    html = Path("report.html").read_text()
    assert "never flips" not in html and not re.search(r"https?:|href=|@import|url\(", html)
    (tmp_path / "probed.html").write_text(html + PROBE)

    seen = in_browser(tmp_path / "probed.html")
    assert (seen["title"], seen["images"]) == ("m: update u1", 0)
    assert seen["marks"] == ["proposed 0.35", "live 0.5"]
    assert (seen["start"]["alpha"], seen["start"]["accuracy"]) == ("0.50", "83.00%")
    assert (seen["0"]["accuracy"], seen["0"]["rows"]) == ("86.00%", [MARKUP, "unsure"])
    assert seen["0"]["labels"] == ["<b>", "3", "1", "1", "__proto__", "1", "1", ""]
    assert seen["0.25"]["rows"] == [MARKUP]
    assert seen["0.25"]["command"] == "noflip retune m --alpha 0.25"
    assert (seen["1"]["accuracy"], seen["1"]["rows"], seen["1"]["labels"]) == ("80.00%", [], [])
    assert seen["0"]["cursor"] < seen["0.25"]["cursor"] < seen["1"]["cursor"]
    assert (seen["fixed"]["alpha"], seen["fixed"]["rows"]) == ("0.35", ["mended"])


@pytest.mark.parametrize(
    ("task", "counts"),
    [
        ("TASK_PARSE", ["IN:A", "2", "2", ""]),
        ("TASK_CLASSIFY", ["[IN:A [SL:X a ] ]", "1", "1", "", "[IN:A ]", "1", "1", ""]),
    ],
)
def test_trees_count_by_their_intent_and_a_change_of_meaning_is_shown(
    server, tmp_path, task, counts
):
    conflicts = {"summary": MARKUP, "changed": [{"rows": 9, "correct": 20 - i} for i in range(21)]}
    server.replies["GetModel"] = {"name": "m", "update": "u1", "alpha": 0.75, "task": task}
    server.replies["GetUpdate"] = update(conflicts=conflicts)
    trees = ["[IN:A [SL:X a ] ]", "[IN:A ]"]
    rows = [dev_row(tree, tree, 20, ("[IN:B ]", 0.9), (tree, 0.9)) for tree in trees]
    server.replies["ListDevRows"] = {"rows": rows}
    server.run("report", "m", "--out", "report.html")
    probe = """<script>
    const cells = [...document.querySelectorAll("#changes, #labels td")];
    document.body.textContent = JSON.stringify(cells.map((e) => e.textContent.trim()));
    </script>"""
    (tmp_path / "probed.html").write_text(Path("report.html").read_text() + probe)
    changes, *labels = in_browser(tmp_path / "probed.html")
    assert changes.startswith(MARKUP) and changes.endswith("5 of 9 changed.")
    assert labels == counts


def test_a_model_without_an_update_has_no_report(server):
    server.replies["GetModel"] = {"name": "m"}
    assert "noflip update m" in server.run("report", "m", "--out", "r.html", code=1).stderr
    assert not Path("r.html").exists()


PARTS_PROBE = """<script>
const all = (query) => [...document.querySelectorAll(query)];
const centre = (circle) => [circle.cx.baseVal.value, circle.cy.baseVal.value];
// The colour of the band under each measured place, one step in from the map's edge.
const brightness = (map) => all(`${map} .spot`).map((spot) => {
  const [x, y] = centre(spot);
  const at = new DOMPoint(x + (x > 200 ? -1.3 : 1.3), y + (y > 150 ? -1.3 : 1.3));
  const band = all(`${map} path`).find((path) =>
    path.isPointInFill(at.matrixTransform(path.transform.baseVal.consolidate().matrix.inverse())));
  return +band.getAttribute("fill").split(",")[1];
});
document.body.textContent = JSON.stringify({
  shown: all("article:not([hidden]), #barrier:not([hidden])").map((e) => e.id),
  table: all("#compared tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
  dashed: all(".line polyline").map((line) => getComputedStyle(line).strokeDasharray !== "none"),
  matched: all(".line.blend .matched").map(centre),
  target: document.querySelector("#tradeoff .level").y1.baseVal.value,
  corners: all("#nfr-map .corner").map((corner) => corner.textContent),
  loss: brightness("#loss-map"), accuracy: brightness("#accuracy-map"),
  warnings: all("footer li").map((e) => e.textContent), images: document.images.length,
});
</script>"""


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
def test_the_page_draws_a_comparison_a_plane_and_a_barrier(server, tmp_path, has_update):
    def place(x, y, **more):
        return {"x": x, "y": y, "loss": 1 + x, "point": point(0, 5 * y, x), **more}

    corners = [place(0, 0, checkpoint="v1"), place(2, 0, checkpoint="v2")]
    corners.append(place(1, 2, checkpoint=MARKUP))
    grid = [place(x, y) for y in range(3) for x in range(3)]
    plane = {"checkpoints": corners, "resolution": 3, "grid": grid, "warnings": [MARKUP]}
    server.replies["GetModel"] = {"name": "m", "update": "u1" if has_update else ""}
    server.replies["GetUpdate"] = update(barrier={"low": 0.4, "high": 0.9, "summary": MARKUP})
    server.replies["Compare"] = done(comparison=comparison())
    server.replies["MapPlane"] = done(plane=plane)
    parts = ["--compare", "all", "--plane", "v1,v2,v3", "--data", "-", "--request-id", "x"]
    server.run("report", "m", "--out", "report.html", *parts, stdin="text,label\nhi,a\n")
    (compared,), (mapped,) = server.requests("Compare"), server.requests("MapPlane")
    assert "updates" not in compared and compared["data"] == mapped["data"]
    assert compared["request_id"] != mapped["request_id"]
    (tmp_path / "probed.html").write_text(Path("report.html").read_text() + PARTS_PROBE)

    seen = in_browser(tmp_path / "probed.html")
    assert seen["shown"] == ["update", "barrier"] * has_update + ["comparison", "plane"]
    assert [row[:5] + row[-1:] for row in seen["table"]] == [
        ["u1", MARKUP, "plain", "", "0.50", "100%"],
        ["u2", "ewc, strength 0.1, soup of 4", "Fisher", "2.5 min", "0.50", "50%"],
        ["u3", "imported", "plain", "", "0.50", "below target"],
        ["u2", "old with new", "ensemble", "", "0.50", "50%"],
    ]
    assert sorted(seen["dashed"]) == [False, False, False, True]
    (_, fewer_y), (_, on_target) = sorted(seen["matched"])
    assert fewer_y < on_target == pytest.approx(seen["target"])
    assert seen["corners"] == ["v1 0%", "v2 2%", f"{MARKUP} 1%"]
    assert seen["loss"][0] > seen["loss"][1] > seen["loss"][2] == seen["loss"][8]
    assert seen["accuracy"][0] < seen["accuracy"][3] < seen["accuracy"][6]
    assert (seen["warnings"], seen["images"]) == ([f"Warning: {MARKUP}"], 0)
