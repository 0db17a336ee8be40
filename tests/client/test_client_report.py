"""The HTML report, in a real browser."""

import json
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

from client.mock_server import update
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


def test_a_model_without_an_update_has_no_report(server):
    server.replies["GetModel"] = {"name": "m"}
    assert "noflip update m" in server.run("report", "m", "--out", "r.html", code=1).stderr
    assert not Path("r.html").exists()
