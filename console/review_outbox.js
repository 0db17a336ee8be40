// Lists the labels of a review that the server does not have yet, and sends them as feedback.

import { html, redraw } from "./dom.js";
import { counted, sentence } from "./format.js";
import { button, card, firstOf, labelText, linkButton, note, notice, rowText, warningList } from "./widgets.js";

// `goTo` shows the text at a position of the queue. `onSent` moves the focus on from the button that sent the labels.
export function reviewOutbox(draft, { goTo, onSent, onClose }) {
  const [outcome, waiting] = [html("div.stack", { role: "status" }), html("div")];
  let sending = false;

  async function send() {
    if (sending || draft.unsent().length === 0) return;
    sending = true;
    redraw(outcome, note("Sending…"));
    try {
      const { rows, warnings } = await draft.send();
      redraw(outcome, notice("good", `Sent ${counted(rows, "label")} as feedback.`), warningList(warnings));
    } catch (error) {
      redraw(outcome, notice("critical", sentence(error.message), " Your labels are kept, to be sent again."));
    }
    sending = false;
    draw();
    if (waiting.contains(document.activeElement)) onSent();
  }

  function close() {
    draft.close();
    onClose();
  }

  function draw() {
    const sheet = draft.read();
    if (!sheet) return onClose();
    const unsent = draft.unsent(sheet);
    const undo = (item) => {
      draft.setLabel(item.id, item.sent_label);
      goTo(sheet.items.indexOf(item));
    };
    const line = (item) =>
      html(
        "li",
        html(
          "div.heading",
          rowText(item),
          linkButton("Undo", () => undo(item)),
        ),
        note(labelText(item.label, "fixed", item.text)),
      );
    const isEmpty = unsent.length === 0;
    const name = isEmpty ? "Nothing to send" : `Send ${counted(unsent.length, "label")}`;
    const buttons = html(
      "div.buttons",
      button(name, send, { id: "review-send", class: "primary", disabled: isEmpty }),
      isEmpty && button("Close this queue", close, { id: "review-close" }),
    );
    const safety = draft.isAtRisk()
      ? notice("warning", "This browser stores nothing, so send your labels before you leave the page.")
      : note("Labels stay in this browser until they are sent, even after a reload.");
    const list = firstOf(unsent.toReversed(), 5, (items) => html("ul.rows", items.map(line)));
    redraw(waiting, card("Not yet sent", null, html("div.stack", buttons, safety, list)));
  }

  return { element: html("div.stack", outcome, waiting), draw, send };
}
