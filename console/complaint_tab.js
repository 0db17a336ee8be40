// Takes a text that someone complained of, and shows why it gets its answer and what would put it right.

import { call } from "./api.js";
import { focusOn, html, redraw, redrawOnChange } from "./dom.js";
import { sentence } from "./format.js";
import { verdictView } from "./verdict.js";
import { note, notice, section } from "./widgets.js";

const kAnswerHints = {
  TASK_MULTI_LABEL: 'Write several as ["a", "b"], and none as []. ',
  TASK_TAG: 'Write the entities as [["Paris", "LOC"]], and none as []. ',
};

export function complaintTab(name, actions) {
  const [result, labels] = [html("div.stack", { "aria-live": "polite" }), html("datalist", { id: "labels" })];
  const drawLabels = redrawOnChange(labels, (names) => names.map((value) => html("option", { value })));
  const text = html("textarea", {
    id: "complaint-text",
    rows: 2,
    required: true,
    dir: "auto",
    onkeydown: submitOnEnter,
  });
  const textPair = html("textarea", { id: "complaint-text-pair", rows: 2, dir: "auto", onkeydown: submitOnEnter });
  const [pairField, hint] = [html("label.field", { hidden: true }, "Second text", textPair), html("span")];
  const label = html("input", {
    id: "complaint-label",
    list: "labels",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const form = html(
    "form.card.complaint",
    { onsubmit, oninput: forget },
    html("div.stack", html("label.field", "Text", text), pairField),
    html("label.field", "Right label", label, note(hint, "If it is empty, an earlier answer is taken as right.")),
    html("button.primary", { id: "explain" }, "Explain"),
    labels,
  );
  let model, asked, askedOf;

  // A verdict is only ever shown beside the text and label that it is about.
  function forget() {
    asked = undefined;
    redraw(result);
  }

  function submitOnEnter(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  }

  function onsubmit(event) {
    event.preventDefault();
    explain();
  }

  const stateOf = ({ etag, pins, overridden_pins }) => `${etag} ${pins} ${overridden_pins}`;

  async function explain() {
    const request = (asked = { text: text.value, text_pair: textPair.value, label: label.value.trim() });
    askedOf = stateOf(model);
    redraw(result, html("div.card.waiting", "Asking each alpha and each earlier release…"));
    const view = await call(name, "explain", request).then(
      (explanation) => verdictView(explanation, request, model, actions),
      (error) => notice("critical", sentence(error.message)),
    );
    if (request === asked) redraw(result, view);
  }

  function update(snapshot) {
    model = snapshot.model;
    pairField.hidden = !["TEXT_INPUT_PAIR", "TEXT_INPUT_EITHER"].includes(model.input);
    hint.textContent = kAnswerHints[model.task] ?? "";
    drawLabels(
      model.task === "TASK_PARSE" ? [] : [...new Set([...model.labels, model.fallback_label])].filter(Boolean),
    );
    // After a fix, or anyone's change, the verdict is asked for again.
    if (asked && askedOf !== stateOf(model)) explain();
  }

  function fill(row) {
    [text.value, textPair.value, label.value] = [row.text, row.text_pair ?? "", row.label];
    [asked, askedOf] = [row, undefined];
  }

  // With a text filled in, the next step is a remedy, and a phone's keyboard would hide it.
  const enter = () => (asked ? focusOn(result) : text.focus());
  return { element: section("complaint", "A text gets the wrong answer", null, form, result), update, fill, enter };
}
