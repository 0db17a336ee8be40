// What a fully labelled review of an update leads to: the estimate of its flips, and the sheet for its release.

import { call } from "./api.js";
import { html, redraw } from "./dom.js";
import { estimateTiles } from "./evaluation.js";
import { sentence } from "./format.js";
import { jobProgress } from "./jobs.js";
import { awaitJob } from "./measurements.js";
import { button, command, note, notice, warningList } from "./widgets.js";

function saveSheet(rows, file) {
  const url = URL.createObjectURL(
    new Blob(
      rows.map((row) => `${JSON.stringify(row)}\n`),
      { type: "application/jsonl" },
    ),
  );
  html("a", { href: url, download: file }).click();
  URL.revokeObjectURL(url);
}

function gateNotice(gate) {
  if (gate.passed) return notice("good", "It is within the model's budget.");
  return notice("critical", html("b", "It does not pass. "), gate.reasons.map(sentence).join(" "));
}

export function reviewEstimate({ model, update, alpha, items }) {
  const rows = items.map(({ id, text, text_pair, label }) => ({ id, text, ...(text_pair && { text_pair }), label }));
  const file = `${model}-${update}.jsonl`;
  const result = html("div.stack", { id: "estimate", "aria-live": "polite" });
  async function estimate() {
    const onProgress = (job) => redraw(result, note(`Measuring in job ${job.id}: ${jobProgress(job)}`));
    const { evaluation, error } = await call(model, "evaluate", {
      update,
      alpha,
      data: [{ rows: { rows }, name: "the review" }],
    })
      .then((job) => awaitJob(job, onProgress))
      .catch((failure) => ({ error: failure }));
    if (!evaluation) return redraw(result, notice("critical", sentence(error?.message || "the job was cancelled")));
    redraw(
      result,
      estimateTiles(evaluation.estimate),
      evaluation.gate && gateNotice(evaluation.gate),
      warningList(evaluation.warnings),
    );
  }
  return html(
    "div.stack",
    html(
      "div.buttons",
      button(`Estimate the flips of ${update}`, estimate, { id: "review-estimate" }),
      button("Save the sheet", () => saveSheet(rows, file), { id: "review-save" }),
    ),
    result,
    note(
      "To release it on the saved sheet: ",
      command(`noflip release ${model} --update ${update} --alpha ${alpha} --review ${file}`),
    ),
  );
}
