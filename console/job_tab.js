// Shows the result of one job: an evaluation, a comparison or a plane.

import { get } from "./api.js";
import { comparisonSection } from "./comparison.js";
import { html, redraw } from "./dom.js";
import { evaluationView } from "./evaluation.js";
import { sentence, served } from "./format.js";
import { planeSection } from "./plane.js";
import { time } from "./time.js";
import { note, notice, section } from "./widgets.js";

function jobResult({ id, comparison, plane, evaluation, end_time }) {
  if (comparison) return comparisonSection(comparison);
  if (plane) return planeSection(plane);
  if (!evaluation) return notice("", `${id} has no result to draw.`);
  return section(
    "evaluation",
    `${served(evaluation)} against ${evaluation.baseline}`,
    note(`Measured by ${id}, `, time(end_time)),
    evaluation.gate &&
      (evaluation.gate.passed
        ? notice("good", "It passed its gate.")
        : notice("critical", html("b", "It did not pass its gate. "), evaluation.gate.reasons.map(sentence).join(" "))),
    evaluationView(evaluation, { choice: {} }),
  );
}

export function jobTab() {
  const element = html("div");
  let shown;
  async function update(_, id) {
    if (id === shown) return;
    shown = id;
    redraw(element, html("div.card.waiting", "Loading…"));
    const job = await get(`jobs/${encodeURIComponent(id)}`).catch((error) => ({ failure: error }));
    if (id !== shown) return;
    redraw(element, job.failure ? notice("critical", sentence(job.failure.message)) : jobResult(job));
    if (!job.done) shown = undefined; // The next poll asks again.
  }
  return { element, update, enter: () => scrollTo(0, 0) };
}
