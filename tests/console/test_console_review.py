"""Labelling kept request texts from the keyboard."""

from selenium.webdriver import Keys
from support.server import wait_for
from support.world import read_rows, write_rows


def keep_requests(server, world, tmp_path, count):
    """Sends some texts as traffic, and returns their true labels."""
    rows = read_rows(world.test)[:count]
    server.json("models", "set", "m", "--keep-texts", 1000)
    server.json("predict", "m", "--file", write_rows(tmp_path / "traffic.jsonl", rows))
    wait_for(lambda: server.json("status", "m")["models"][0]["kept_texts"] == count)
    return {row["text"]: row["label"] for row in rows}


def feedback_of(server, tmp_path):
    dataset = server.json("datasets", "add", "m", "--from", "feedback")["id"]
    server.json("datasets", "export", dataset, tmp_path / "feedback.jsonl")
    return {row["text"]: row["label"] for row in read_rows(tmp_path / "feedback.jsonl")}


def test_labels_outlast_a_reload_and_a_failed_call(world, released, proxied, browser, tmp_path):
    keep_requests(released, world, tmp_path, 20)
    first, _, third, fourth, *_ = released.json("review", "m", "--out", tmp_path / "s.csv")["items"]
    browser.open(f"{proxied.url}#/models/m/review")
    browser.tab_to("review-unsure")
    browser.press(Keys.ENTER)
    browser.expect("#review-text", first["text"])
    browser.press(Keys.ENTER, Keys.RIGHT, "mail", Keys.ENTER, Keys.LEFT, "usi", Keys.ENTER)
    # No label matches this, so Enter does nothing until the new label is chosen on purpose.
    browser.press("shipping", Keys.ENTER)
    assert browser.texts("#review-text, #review-send") == [fourth["text"], "Send 2 labels"]
    browser.press(Keys.DOWN, Keys.ENTER)

    browser.driver.refresh()
    browser.expect("#review", "Text 5 of")
    proxied.loses = ":sendFeedback"
    browser.press(Keys.CONTROL, Keys.ENTER)
    browser.expect("#review .notice", "Your labels are kept")
    proxied.loses = None
    browser.driver.refresh()
    browser.expect("#review-send", "Send 3 labels")
    browser.press(Keys.CONTROL, Keys.ENTER)
    browser.expect("#review .notice", "Sent 3 labels")

    lost, repeated = proxied.requests("sendFeedback")
    assert lost == repeated and lost["source"] == "SOURCE_COMPLAINT"
    labels = {first["text"]: first["live_answer"], third["text"]: "music"}
    assert feedback_of(released, tmp_path) == labels | {fourth["text"]: "shipping"}
    browser.click("#review-close")
    browser.expect("#review-unsure")
    assert first["text"] not in browser.run("return JSON.stringify(localStorage)")


def test_a_review_of_an_update_gives_the_estimate_that_the_cli_does(
    world, pending, browser, tmp_path
):
    truth = keep_requests(pending, world, tmp_path, 60)
    sheet = tmp_path / "sheet.jsonl"
    pending.json("review", "m", "--update", "u1", "--out", sheet)
    rows = [row | {"label": truth[row["text"]]} for row in read_rows(sheet)]
    estimate = pending.json("evaluate", "m", "--data", write_rows(sheet, rows))["estimate"]

    browser.open(f"http://{pending.http_address}/#/models/m/review")
    browser.click("#review-changed")
    browser.expect("#review-text", rows[0]["text"])
    browser.press(Keys.ENTER)
    assert browser.texts("#review-send") == ["Nothing to send"]
    browser.press(*(row["label"] + Keys.ENTER for row in rows))
    browser.click("#review-estimate")
    browser.expect("#estimate .tile", f"Negative flip rate{estimate['negative_flip_rate']:.2%}")
    browser.expect("#estimate .tile", f"{100 * estimate['gain']:.2f} points")
    browser.click("#review-save")
    saved = browser.downloads / "m-u1.jsonl"
    browser.wait(lambda: saved.exists() and saved.stat().st_size > 0)
    assert pending.json("evaluate", "m", "--data", saved)["estimate"] == estimate

    # As feedback, these rows are measured like any others.
    browser.click("#review-send")
    browser.expect("#review .notice", "Sent")
    browser.click("#tab-overview")
    browser.click("#figure-source [value=feedback]")
    browser.expect("#figures .tile:last-child", f"of {len(rows)} rows")
