// The dialog through which every change goes. It shows the change's dry run, asks for a reason, and applies it once.

import { callerName, hasToken, newRequestId, setCallerName } from "./api.js";
import { html, redraw } from "./dom.js";
import { changesNothing, dryRunView } from "./dry_run.js";
import { sentence } from "./format.js";
import { button, linkButton, note, notice } from "./widgets.js";

// `send` makes the call, given the fields to add to its request. With `hasDryRun`, it is first sent with
// `validate_only`, and then with that reply's etag, so that what is applied is what was shown. Resolves to the reply,
// or to undefined if the dialog was closed without one.
export function confirmChange({ title, verb, intro, send, hasDryRun, needsReason }) {
  const [effect, failure] = [
    html("div.stack", { id: "dry-run", "aria-live": "polite" }),
    html("div.stack", { role: "alert" }),
  ];
  const reason = html("input", {
    id: "reason",
    required: true,
    pattern: ".*\\S.*",
    maxlength: 500,
    autocomplete: "off",
    autofocus: true,
  });
  const caller = html("input", {
    id: "caller",
    value: callerName(),
    maxlength: 60,
    onchange: () => setCallerName(caller.value.trim()),
  });
  const apply = html("button.primary", { id: "apply" }, verb);
  const cancel = button("Cancel", () => dialog.close(), { autofocus: !needsReason });
  let etag, attempt, reply, sending;

  async function dryRun() {
    apply.disabled = true;
    redraw(effect, html("div.card.waiting", "Trying it, without changing anything…"));
    try {
      const preview = await send({ validate_only: true });
      etag = preview.etag;
      apply.disabled = changesNothing(preview);
      redraw(effect, dryRunView(preview));
    } catch (error) {
      redraw(
        effect,
        notice(
          "critical",
          html("b", "The dry run failed. "),
          sentence(error.message),
          " ",
          linkButton("Try again", dryRun),
        ),
      );
    }
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (sending) return;
    const fields = { ...(needsReason && { reason: reason.value.trim() }), ...(hasDryRun && { etag }) };
    // A second try of the same request has the same id, so it cannot take effect twice.
    if (JSON.stringify(fields) !== attempt?.key) attempt = { key: JSON.stringify(fields), id: newRequestId() };
    cancel.disabled = sending = true;
    apply.textContent = "Working…";
    redraw(failure);
    try {
      reply = await send({ ...fields, request_id: attempt.id });
      finish();
    } catch (error) {
      const outdated = error.reason === "ETAG_MISMATCH";
      redraw(
        failure,
        notice(
          "critical",
          sentence(error.message),
          outdated && " The dry run above is new; read it before you go on.",
          error.isInDoubt &&
            " It may have been done all the same. Trying again is safe, since it cannot be done twice.",
        ),
      );
      if (outdated) dryRun();
      // A browser lets a second Escape close any dialog, but the failure must be seen.
      if (!dialog.open) open();
    }
    cancel.disabled = sending = false;
    apply.textContent = verb;
  }

  const { promise, resolve } = Promise.withResolvers();

  function open() {
    document.body.append(dialog);
    dialog.showModal();
  }

  function finish() {
    dialog.close();
    dialog.remove();
    // A reply that comes after the dialog was closed is still passed on.
    if (!sending || reply) resolve(reply);
  }

  const dialog = html(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: finish, oncancel: (event) => sending && event.preventDefault() },
    html(
      "form.stack",
      { onsubmit },
      html("h2", { id: "dialog-title" }, title),
      intro,
      effect,
      failure,
      needsReason &&
        html("label.field", "Reason", reason, note("It goes into the model's history. Name the ticket or the alert.")),
      needsReason &&
        !hasToken() &&
        html("label.field", "Your name", caller, note("Without one, the history has only your address.")),
      html("div.buttons", apply, cancel),
    ),
  );
  open();
  if (hasDryRun) dryRun();
  return promise;
}
