// What can be done to a model from its page.

import { call, modelPath, post, remove } from "./api.js";
import { confirmChange } from "./dialog.js";
import { html, redraw } from "./dom.js";
import { enumWords, sentence, served } from "./format.js";
import { labelText, linkButton, note, notice, rowText } from "./widgets.js";

// Says what was done, until it is dismissed or something else is done.
function announce(message, warnings = [], ...controls) {
  const outcome = document.getElementById("outcome");
  const buttons = html(
    "div.buttons",
    controls,
    linkButton("Dismiss", () => redraw(outcome), { id: "dismiss" }),
  );
  const lines = warnings.map((warning) => html("p", sentence(warning)));
  redraw(
    outcome,
    notice(lines.length > 0 ? "warning" : "good", html("div.heading", html("b", message), buttons), lines),
  );
}

const pinnedAs = (row) => html("div", rowText(row), note("must get ", labelText(row.label, "fixed", row.text)));

// `onChange` is called after a change, `openComplaint` with a text and its label, and `goTo` with a section's id.
export function modelActions(name, { onChange, openComplaint, goTo }) {
  async function change(dialog, onDone) {
    const reply = await confirmChange(dialog);
    if (reply) onDone(reply);
    // Even without a reply, the change may have been made, or someone else's may have shown.
    await onChange();
  }

  const release = (method, request, dialog) =>
    change(
      {
        ...dialog,
        hasDryRun: true,
        needsReason: true,
        send: (fields) => call(name, method, { ...request, ...fields }),
      },
      (made) =>
        announce(
          `${made.id} is live: ${name} serves ${served(made)}.`,
          made.warnings,
          made.previous !== made.restores && linkButton(`Go back to ${made.previous}`, () => rollback(made.previous)),
        ),
    );

  // Without a release, it ends the canary or goes one step back.
  const rollback = (id, title = `Roll ${name} back to ${id}`, verb = "Roll back") =>
    release("rollback", { release: id }, { title, verb });
  const rowsOf = ({ text, text_pair, label }) => ({ rows: { rows: [{ text, text_pair, label }] } });

  return {
    rollback,
    endCanary: (canary) => rollback("", `End the canary ${canary.release} of ${name}`, "End the canary"),
    retune: (alpha) => release("retune", { alpha }, { title: `Retune ${name} to alpha ${alpha}`, verb: "Retune" }),
    fix: (row) =>
      release(
        "fix",
        { rows: rowsOf(row) },
        { title: "Fix this text and its rewordings", verb: "Fix", intro: pinnedAs(row) },
      ),
    override: (row) =>
      change(
        {
          title: "Override the answer to this text",
          verb: "Override",
          needsReason: true,
          intro: [pinnedAs(row), html("p", "Rewordings keep their answers. Delete the pin to end the override.")],
          send: (fields) => call(name, "createPins", { rows: rowsOf(row), override: true, ...fields }),
        },
        ({ pins, warnings }) => announce(`${pins[0].id} overrides the answer.`, warnings),
      ),
    deletePin: (pin) =>
      change(
        {
          title: `Delete the pin ${pin.id}`,
          verb: "Delete",
          intro: [
            pinnedAs(pin),
            html("p", "Any fix or override of it ends for good, and later updates may break the text."),
          ],
          send: (fields) => remove(`${modelPath(name)}/pins/${pin.id}`, fields),
        },
        () => announce(`${pin.id} is deleted.`),
      ),
    cancelJob: (job) =>
      change(
        {
          title: `Stop the ${enumWords(job.kind)} job ${job.id}`,
          verb: "Stop the job",
          intro: html("p", "Its work so far is lost. What is live does not change."),
          send: () => post(`jobs/${job.id}:cancelJob`, {}),
        },
        ({ state }) =>
          announce(state === "STATE_SUCCEEDED" ? `${job.id} had already finished.` : `${job.id} is stopped.`),
      ),
    showJob: (job) => (location.hash = `#/models/${name}/jobs/${job.id}`),
    explain: openComplaint,
    goTo,
  };
}
