// Offers the queues that a model has, and draws the chosen one.

import { call } from "./api.js";
import { html, redraw } from "./dom.js";
import { sentence } from "./format.js";
import { runningCanary } from "./problems.js";
import { button, command, notice } from "./widgets.js";

export const updateToReview = (model) =>
  runningCanary(model)?.update || (!model.pending_update_stale && model.pending_update);

// `onSheet` is called with a ReviewSheet that has at least one text.
export function reviewStart(model, onSheet) {
  if (model.kept_texts === 0) {
    return html(
      "div.card.stack",
      model.keep_texts > 0
        ? "No request has come yet, so there is nothing to review."
        : [
            "The model keeps no request texts, since they may be personal data. An admin can turn that on:",
            command(`noflip models set ${model.name} --keep-texts 10000`),
          ],
    );
  }
  const status = html("div.stack", { role: "status" });
  let drawing = false;
  async function draw(request, ifEmpty) {
    if (drawing) return;
    drawing = true;
    redraw(status, notice("", "Reading the kept texts…"));
    try {
      const sheet = await call(model.name, "review", request);
      redraw(status, sheet.items.length === 0 && notice("good", ifEmpty));
      if (sheet.items.length > 0) onSheet(sheet);
    } catch (error) {
      redraw(status, notice("critical", sentence(error.message)));
    }
    drawing = false;
  }
  const update = updateToReview(model);
  return html(
    "div.card.stack",
    html(
      "ul.remedies",
      html(
        "li",
        button("Least sure", () => draw({}, "Every kept text has a label already."), {
          id: "review-unsure",
          class: "primary",
        }),
        html(
          "p",
          `Label up to 150 kept texts that ${model.release} is least sure of. The next update can train on them.`,
        ),
      ),
      update &&
        html(
          "li",
          button(`Changed by ${update}`, () => draw({ update }, `${update} changes no answer, so none can flip.`), {
            id: "review-changed",
          }),
          html(
            "p",
            `Label a sample of the texts that ${update} answers differently, to estimate its flips on real traffic.`,
          ),
        ),
    ),
    status,
  );
}
