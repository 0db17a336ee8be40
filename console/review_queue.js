// Shows a review's texts one at a time, takes their labels, and sends those as feedback.

import { html, redraw, redrawOnChange } from "./dom.js";
import { counted, sentence } from "./format.js";
import { labelPicker } from "./label_picker.js";
import { reviewEstimate } from "./review_estimate.js";
import { button, card, firstOf, labelText, note, notice, userText, warningList } from "./widgets.js";

function offerFor(item, sheet, model) {
  const hints = new Map([[item.live_answer, `${sheet.release} says so, ${item.live_score.toFixed(2)}`]]);
  if (sheet.update) hints.set(item.answer, `${sheet.update} says so, ${item.score.toFixed(2)}`);
  if (item.label) hints.set(item.label, "your label");
  const isTree = model.task === "TASK_PARSE";
  // Between an update and the live release, a default would tilt the estimate to one side.
  const preselected = item.label || (!sheet.update && item.live_answer);
  const labels = [...model.labels, model.fallback_label, ...sheet.items.flatMap(({ label, answer }) => [label, answer])];
  return { hints, isTree, preselected, labels: isTree ? [] : labels.filter(Boolean) };
}

const keyHelp = () => html("p.note.keys",
  [["Enter", "label"], ["↑ ↓", "choose"], ["← →", "back, skip"], ["Ctrl+Enter", "send"]].map(([key, use]) => html("span", html("kbd", key), ` ${use}`)));

// `draft` is a reviewDraft that has been started. `onClose` is called once it has been closed.
export function reviewQueue(model, draft, onClose) {
  const [current, done, labelled, outcome] = [html("div", { "aria-live": "polite" }), html("div"), html("div"), html("div.stack", { role: "status" })];
  const picker = labelPicker({ onPick: (label) => step(1, label), onStep: step });
  let shown; // The text on show and its position, which another tab may have moved since.
  let sending = false;

  function step(by, label) {
    if (label) draft.setLabel(shown.item.id, label);
    goTo(shown.position + by);
  }

  function goTo(position) {
    draft.moveTo(position);
    draw();
    focus();
  }

  async function send() {
    if (sending || draft.unsent().length === 0) return;
    sending = true;
    redraw(outcome, note("Sending…"));
    redraw(outcome, await draft.send().then(
      ({ rows, warnings }) => [notice("good", `Sent ${counted(rows, "label")} as feedback.`), warningList(warnings)],
      (error) => notice("critical", sentence(error.message), " Your labels are kept. Send them again when that is put right.")));
    sending = false;
    drawLabelled();
    if (document.activeElement.disabled || document.activeElement === document.body) focus();
  }

  function drawLabelled() {
    const sheet = draft.read();
    if (!sheet) return onClose();
    const unsent = draft.unsent(sheet);
    const takeBack = (item) => {
      draft.setLabel(item.id, item.sent_label);
      goTo(sheet.items.indexOf(item));
    };
    const line = (item) => html("li",
      html("div.heading", userText(item.text), button("Undo", () => takeBack(item), { class: "link" })), note(labelText(item.label, "fixed")));
    const close = () => {
      draft.close();
      onClose();
    };
    redraw(labelled, card("Not yet sent", null, html("div.stack",
      html("div.buttons",
        button(unsent.length > 0 ? `Send ${counted(unsent.length, "label")}` : "Nothing to send", send, { id: "review-send", class: "primary", disabled: unsent.length === 0 }),
        unsent.length === 0 && button("Close this queue", close, { id: "review-close" })),
      draft.isAtRisk() ? notice("warning", "This browser stores nothing, so send your labels before you leave the page.")
        : note("Labels stay in this browser until they are sent, even after a reload."),
      firstOf(unsent.toReversed(), 5, (items) => html("ul.rows", items.map(line))))));
  }

  const drawEnd = redrawOnChange(done, (sheet) => {
    if (!sheet) return null;
    const skipped = sheet.items.findIndex(({ label }) => !label);
    return html("div.stack", html("p", "That was the last text.", skipped >= 0 && sheet.update && " An estimate needs a label for every one."),
      html("div.buttons", button(skipped >= 0 ? "Go to the first skipped text" : "Go back", () => goTo(skipped >= 0 ? skipped : sheet.position - 1), { id: "review-back" })),
      skipped < 0 && sheet.update && reviewEstimate(sheet));
  });

  function draw() {
    const sheet = draft.read();
    if (!sheet) return onClose();
    const { position, items } = sheet;
    const item = items[position];
    const count = items.filter(({ label }) => label).length;
    shown = { item, position };
    redraw(current,
      html("div.heading", html("h3", item ? `Text ${position + 1} of ${items.length}` : "End of the queue"), note(`${count} labelled`)),
      html("progress", { max: items.length, value: count, "aria-label": "Labelled" }),
      item && [html("div.reviewed", { id: "review-text" }, userText(item.text)), note(`It came in ${counted(item.requests, "request")}.`)]);
    labelling.hidden = !item;
    if (item) picker.show(offerFor(item, sheet, model));
    drawEnd(!item && sheet);
    drawLabelled();
  }

  const focus = () => (shown.item ? picker.focus() : element.querySelector("#review-send:enabled, #review-close")?.focus());
  const labelling = html("div.stack", picker.element,
    html("div.heading", html("div.buttons", button("Back", () => step(-1)), button("Skip", () => step(1))), keyHelp()));
  const onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    send();
  };
  const element = html("div.columns.review", { onkeydown }, html("div.card.stack", current, labelling, done), html("div.stack", outcome, labelled));
  draw();
  return { element, focus };
}
