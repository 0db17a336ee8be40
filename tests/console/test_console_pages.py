"""What the console shows, compared with what the CLI says of the same server."""

from console.browser import MARKUP
from selenium.webdriver import Keys
from support.server import run_server
from support.world import read_rows


def figures_of(evaluation):
    flips = [str(evaluation[kind]) for kind in ["negative_flips", "positive_flips"]]
    return [
        f"{evaluation['accuracy']:.2%}",
        *flips,
        str(evaluation["rows"] - evaluation["correct"]),
    ]


def test_the_overview_counts_against_the_first_release(world, released, browser):
    released.json("update", "m", "--train", world.more_train)
    released.json("release", "m", "--alpha", 0, "--reason", MARKUP)
    released.json("pins", "add", "m", f"play a song {MARKUP}", "--label", "alarm", "--override")
    dataset = released.json("datasets", "add", "m", world.test, "--description", MARKUP)["id"]
    feedback = read_rows(world.test)[0]
    released.json("feedback", "m", feedback["text"], "--label", feedback["label"])

    browser.open(f"http://{released.http_address}/")
    browser.tab_to("model-m")
    browser.press(Keys.ENTER)
    browser.expect("#figures", "Broken against r1")
    on_dev = browser.texts("#figures .tile > b")
    assert browser.texts("#last-change q") == [MARKUP]
    assert browser.texts("#pins .badge") == ["overridden"]
    history = released.json("history", "m")["releases"]
    assert browser.texts(".timeline .id") == ["r3", "r2", "r1"]
    step = history[0]["against_previous"]
    browser.expect(
        ".timeline .live", f"{step['positive_flips']} fixed{step['negative_flips']} broken"
    )

    browser.driver.refresh()
    browser.expect("#figures", "Broken against r1")
    kinds = [job["kind"] for job in released.json("jobs", "list", "m")["jobs"]]
    assert kinds.count("KIND_EVALUATE") == 1 and "evaluate" not in browser.texts("#jobs b")

    def evaluate(rows):
        return released.json("evaluate", "m", "--release", "r3", "--baseline", "r1", "--data", rows)

    assert on_dev == figures_of(evaluate(history[0]["dev_dataset"]))
    expected = evaluate(dataset)
    browser.click(f"#figure-source [value={dataset}]")
    browser.expect("#figures", f"of {expected['rows']} rows")
    assert browser.texts("#figures .tile > b") == figures_of(expected)
    commonest = expected["confusions"][0]
    assert browser.texts(".confusions td")[:3] == [
        str(commonest[key]) for key in ["label", "answer", "rows"]
    ]
    browser.click("#figure-rows-wrong")
    assert browser.texts("#figure-rows .text") == [
        row["text"] for row in expected["wrong_rows"][:5]
    ]
    browser.resize(360)
    assert browser.layout_faults() == []
    browser.click("#figure-source [value=feedback]")
    browser.expect("#figures .tile:last-child", "of 1 row")


def test_a_first_day_is_shown_alike_in_the_console_and_in_a_report(
    world, pending, browser, tmp_path
):
    pending.json("updates", "delete", "m", "u1")
    pending.json("report", "m", "--out", tmp_path / "report.html")
    pages = []
    for url in [(tmp_path / "report.html").as_uri(), f"http://{pending.http_address}/#/models/m"]:
        browser.open(url)
        browser.expect("#figures .tile:first-child", f"{world.v1['dev']['accuracy']:.2%}")
        pages.append(browser.texts(".tile, .confusions, #figure-rows .text, .timeline h3"))
    assert pages[0] == pages[1] and browser.texts("#rollback") == []
    browser.click("#tab-dial")
    browser.expect("main", "serves v1 alone, so it has no alpha to move")
    browser.open(f"http://{pending.http_address}/#/models/gone")
    browser.expect(".notice.critical", '"gone"')


def test_problems_come_first_and_a_lost_server_is_not_hidden(released, proxied, browser):
    released.json("retune", "m", "--alpha", 0)
    released.json("models", "set", "m", "--max-nfr", 0)
    released.json("pins", "add", "m", "play a song", "--label", "billing")
    rate = released.json("status", "m")["models"][0]["dev"]["negative_flip_rate"]
    browser.open(proxied.url)
    browser.expect(".model", f"r3 breaks {rate:.2%} of dev rows, and the budget is 0%.")
    assert browser.texts(".model .badge") == ["Over budget", "1 broken pin"]

    proxied.loses = "/v1/"
    browser.run("document.dispatchEvent(new Event('visibilitychange'))")
    browser.expect("#connection", "HTTP 502. This page was last right just now")
    assert browser.texts(".model h2") == ["m"]
    proxied.loses = None
    released.json("pins", "delete", "m", "p1")
    browser.expect(".model .name", "Over budget")
    browser.wait(lambda: browser.texts("#connection, .model .badge") == ["", "Over budget"])


def test_a_job_is_stopped_and_a_comparison_is_drawn(world, pending, browser):
    pending.json("pair", "m", "v1", "v2")
    pending.json("compare", "m", "u1", "u2")
    compared = pending.json("jobs", "list", "m")["jobs"][0]["id"]
    slow = ["--train", world.more_train, "--epochs", 1000, "--soup", 64, "--detach"]
    training = pending.json("update", "m", *slow)["id"]
    browser.open(f"http://{pending.http_address}/#/models/m")
    browser.click(f"#job-{training}")
    browser.click("#apply")
    browser.expect("#jobs li", f"{training} update cancelled")
    assert pending.json("jobs", "show", training)["state"] == "STATE_CANCELLED"

    browser.click("#dismiss")
    browser.click(f"#job-{compared}")
    browser.expect("#comparison", "2 updates from v1")
    assert browser.layout_faults() == []
    # The server's content security policy would leave both lines without their own colours.
    colours = (
        "return [...document.querySelectorAll('.blend')].map((e) => getComputedStyle(e).color)"
    )
    assert len(set(browser.run(colours))) == 2


def test_a_token_is_asked_for_and_names_the_caller(start, browser, tmp_path):
    def token(name, role):
        added = run_server("tokens", "add", name, "--role", role, "--access", tmp_path / "access")
        return added.stdout.strip()

    application, on_call = token("shop", "predict"), token("on-call", "operate")
    server = start("--access", tmp_path / "access")
    server.env["NOFLIP_TOKEN"] = on_call
    server.json("release", "m", "--alpha", 0.3)
    browser.open(f"http://{server.http_address}/#/models/m")
    browser.expect("h1", "Sign in")
    for refused, cause in [("wrong", "does not know that token"), (application, "operate")]:
        browser.press(refused, Keys.ENTER)
        browser.expect(".sign-in .notice", cause)
    browser.press(on_call, Keys.ENTER)
    browser.expect("#last-change", "by on-call")
    assert on_call not in browser.run("return location.href + JSON.stringify(localStorage)")
    browser.click("#sign-out")
    browser.expect("h1", "Sign in")
