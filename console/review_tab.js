// The tab for labelling kept request texts. It goes on with the review in progress, or offers to start one.

import { html, redraw } from "./dom.js";
import { reviewDraft } from "./review_draft.js";
import { reviewQueue } from "./review_queue.js";
import { reviewStart, updateToReview } from "./review_start.js";
import { note, section } from "./widgets.js";

export function reviewTab(name) {
  const [origin, body] = [note(), html("div")];
  const draft = reviewDraft(name);
  let model, queue, drawnKey;

  function draw() {
    const sheet = draft.read();
    const key = JSON.stringify(
      sheet
        ? sheet.items.map(({ text }) => text)
        : [model.release, model.kept_texts > 0, model.keep_texts, updateToReview(model)],
    );
    if (key === drawnKey) return;
    drawnKey = key;
    queue = sheet && reviewQueue(model, draft, drawAndFocus);
    redraw(
      origin,
      sheet &&
        (sheet.update
          ? `Texts that ${sheet.update} at alpha ${sheet.alpha} and ${sheet.release} answer differently`
          : `Texts that ${sheet.release} is least sure of`),
    );
    redraw(
      body,
      queue?.element ??
        reviewStart(model, (drawn) => {
          draft.start(drawn);
          drawAndFocus();
        }),
    );
  }

  function drawAndFocus() {
    draw();
    (queue ?? body.querySelector("button"))?.focus();
  }

  function update(snapshot) {
    model = snapshot.model;
    draw();
  }

  addEventListener("beforeunload", (event) => draft.isAtRisk() && event.preventDefault());
  return { element: section("review", "Label real requests", origin, body), update, enter: () => queue?.focus() };
}
