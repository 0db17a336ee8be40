// Shows a review's texts one at a time, and takes their labels.

import { hasParts } from "./answers.js";
import { html, redraw, redrawOnChange } from "./dom.js";
import { counted } from "./format.js";
import { labelPicker } from "./label_picker.js";
import { reviewEstimate } from "./review_estimate.js";
import { reviewOutbox } from "./review_outbox.js";
import { button, note, rowText } from "./widgets.js";

function offerFor(item, sheet, model) {
  const hints = new Map([[item.live_answer, `${sheet.release} says so, ${item.live_score.toFixed(2)}`]]);
  if (sheet.update) hints.set(item.answer, `${sheet.update} says so, ${item.score.toFixed(2)}`);
  if (item.label) hints.set(item.label, "your label");
  const isTyped = model.task === "TASK_PARSE" || hasParts(model);
  // Between an update and the live release, a default would tilt the estimate to one side.
  const preselected = item.label || (!sheet.update && item.live_answer);
  const labels = [
    ...model.labels,
    model.fallback_label,
    ...sheet.items.flatMap(({ label, answer }) => [label, answer]),
  ];
  return { hints, isTyped, text: item.text, preselected, labels: isTyped ? [] : labels.filter(Boolean) };
}

const keyHelp = () =>
  html(
    "p.note.keys",
    [
      ["Enter", "label"],
      ["↑ ↓", "choose"],
      ["← →", "back, skip"],
      ["Ctrl+Enter", "send"],
    ].map(([key, use]) => html("span", html("kbd", key), ` ${use}`)),
  );

// `draft` is a reviewDraft that has been started. `onClose` is called once it has been closed.
export function reviewQueue(model, draft, onClose) {
  const [current, done] = [html("div", { "aria-live": "polite" }), html("div")];
  const outbox = reviewOutbox(draft, { goTo, onSent: focus, onClose });
  const picker = labelPicker({ onPick: (label) => step(1, label), onStep: step });
  let shown; // The text on show and its position, which another tab may have moved since.

  function step(by, label) {
    if (label) draft.setLabel(shown.item.id, label);
    goTo(shown.position + by);
  }

  function goTo(position) {
    draft.moveTo(position);
    draw();
    focus();
  }

  const drawEnd = redrawOnChange(done, (sheet) => {
    if (!sheet) return null;
    const skipped = sheet.items.findIndex(({ label }) => !label);
    return html(
      "div.stack",
      html("p", "That was the last text.", skipped >= 0 && sheet.update && " An estimate needs a label for every one."),
      html(
        "div.buttons",
        button(
          skipped >= 0 ? "Go to the first skipped text" : "Go back",
          () => goTo(skipped >= 0 ? skipped : sheet.position - 1),
          { id: "review-back" },
        ),
      ),
      skipped < 0 && sheet.update && reviewEstimate(sheet),
    );
  });

  function draw() {
    const sheet = draft.read();
    if (!sheet) return onClose();
    const { position, items } = sheet;
    const item = items[position];
    const count = items.filter(({ label }) => label).length;
    shown = { item, position };
    redraw(
      current,
      html(
        "div.heading",
        html("h3", item ? `Text ${position + 1} of ${items.length}` : "End of the queue"),
        note(`${count} labelled`),
      ),
      html("progress", { max: items.length, value: count, "aria-label": "Labelled" }),
      item && [
        html("div.reviewed", { id: "review-text" }, rowText(item)),
        note(`It came in ${counted(item.requests, "request")}.`),
      ],
    );
    labelling.hidden = !item;
    if (item) picker.show(offerFor(item, sheet, model));
    drawEnd(!item && sheet);
    outbox.draw();
  }

  // At the end, the focus is never on Close, which one Enter too many would press.
  function focus() {
    if (shown.item) return picker.focus();
    const steps = ["#review-estimate", "#review-send:enabled", "#review-back"];
    steps
      .map((selector) => element.querySelector(selector))
      .find(Boolean)
      ?.focus();
  }

  const labelling = html(
    "div.stack",
    picker.element,
    html(
      "div.heading",
      html(
        "div.buttons",
        button("Back", () => step(-1)),
        button("Skip", () => step(1)),
      ),
      keyHelp(),
    ),
  );
  const onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    outbox.send();
  };
  const element = html(
    "div.columns.review",
    { onkeydown },
    html("div.card.stack", current, labelling, done),
    outbox.element,
  );
  draw();
  return { element, focus };
}
