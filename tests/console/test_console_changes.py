"""Changing what is live from the console, mostly without a mouse."""

from console.browser import MARKUP
from selenium.webdriver import Keys


def live_release(server):
    return server.json("history", "m")["releases"][0]


def test_a_retune_shows_its_dry_run_and_needs_a_reason(released, proxied, browser):
    browser.open(f"{proxied.url}#/models/m/dial")
    browser.tab_to("alpha")
    browser.press(Keys.RIGHT * 12)
    assert browser.layout_faults() == []
    browser.tab_to("retune")
    browser.press(Keys.ENTER)
    effect = released.json("retune", "m", "--alpha", 0.9, "--dry-run")["against_previous"]
    browser.expect("#dry-run", "would serve u1 at alpha 0.9")
    flips = [str(effect[kind]) for kind in ["negative_flips", "positive_flips"]]
    assert browser.texts("#dry-run .tile > b") == [f"{effect['accuracy']:.2%}", *flips]

    browser.press(Keys.ENTER)
    browser.press("ticket 123", Keys.TAB)
    browser.press("night shift é", Keys.ENTER)
    browser.expect("#outcome", "r3 is live")
    assert ["validate_only" in request for request in proxied.requests("retune")] == [True, False]
    made = live_release(released)
    assert (made["alpha"], made["reason"], made["caller"]) == (0.9, "ticket 123", "night shift é")
    browser.expect("#retune", "This alpha is live")


def test_a_rollback_applies_only_what_was_shown_and_only_once(released, proxied, browser):
    browser.open(f"{proxied.url}#/models/m")
    browser.click("#rollback")
    browser.expect("#dry-run", "would serve v1")
    released.json("retune", "m", "--alpha", 0.6, "--reason", "someone else")
    browser.press("ticket 123", Keys.ENTER)
    browser.expect("dialog [role=alert]", "has changed in the meantime")
    browser.expect("#dry-run", "against r3")
    assert live_release(released)["id"] == "r3"

    proxied.loses = ":rollback"
    browser.press(Keys.ENTER)
    browser.expect("dialog [role=alert]", "Trying again is safe")
    proxied.loses = None
    browser.press(Keys.ENTER)
    browser.expect("#outcome", "r4 is live")
    assert (live_release(released)["id"], live_release(released)["restores"]) == ("r4", "r1")
    browser.expect("#last-change", "Rolled back to r1")


def test_a_canary_is_shown_and_ended(pending, browser):
    pending.json("release", "m", "--alpha", 0.3, "--share", 0.1)
    browser.open(f"http://{pending.http_address}/#/models/m")
    browser.expect("#status", "10%of requests go to r2, u1 at alpha 0.3")
    browser.click("#end-canary")
    browser.expect("#dry-run", "It ends the canary r2.")
    browser.press("ticket 123", Keys.ENTER)
    browser.expect("#status", "r2 ended")
    model = pending.json("status", "m")["models"][0]
    assert "end_time" in model["canary"] and model["update"] == ""


def test_a_complaint_is_explained_and_fixed_and_the_fix_is_ended(released, browser):
    text = f"play the next song {MARKUP}"

    def answer():
        return released.json("predict", "m", text)["predictions"][0]["label"]

    before = answer()
    assert before != "alarm"
    browser.open(f"http://{released.http_address}/#/models/m/complaint")
    browser.expect("#complaint")
    browser.press(text, Keys.TAB)
    browser.press("alarm", Keys.ENTER)
    summary = released.json("explain", "m", text, "--label", "alarm")["summary"]
    browser.expect("#verdict", summary.partition(": ")[2])
    browser.tab_to("remedy-fix")
    browser.press(Keys.ENTER)
    browser.expect("#dry-run", "against r2")
    assert answer() == before
    browser.press("ticket 123", Keys.ENTER)
    browser.expect("#verdict h3", "Right now")
    assert answer() == "alarm"

    browser.click("#dismiss")
    browser.click("#tab-overview")
    browser.expect("#pins li", f"has a fixDelete{text}")
    browser.click("#delete-p1")
    browser.click("#apply")
    browser.expect("#pins", "There are none.")
    assert answer() == before


def test_a_wrong_row_leads_to_its_complaint_and_an_override(released, browser):
    browser.open(f"http://{released.http_address}/#/models/m")
    browser.click("#figure-rows-wrong")
    text, label = browser.texts("#figure-rows .text")[0], browser.texts("#figure-rows .label")[0]
    browser.click("#figure-rows li button")
    browser.click("#remedy-pins")
    browser.press("ticket 123", Keys.ENTER)
    browser.expect("#verdict", "A pin's override gives callers its label.")
    (prediction,) = released.json("predict", "m", text)["predictions"]
    assert (prediction["label"], prediction["overridden"]) == (label, True)
