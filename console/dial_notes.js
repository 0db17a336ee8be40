// What the dial says in words about an update, and about one of its alphas.

import { html } from "./dom.js";
import { counted, joinFacts, percent, scoreRule, sentence, shellWord } from "./format.js";
import { command, note, notice } from "./widgets.js";

const unconfirmedChanges = (update) =>
  update.released ? [] : (update.conflicts?.changes ?? []).filter((one) => !one.confirmed);

export const isInBarrier = ({ barrier }, alpha) => alpha > barrier?.low && alpha < barrier?.high;

export function updateOrigin(update) {
  const blended = update.blend === "BLEND_KIND_FISHER" ? "Fisher-blended" : "blended";
  const guard = update.guard ? ", under a guard" : "";
  return note(
    joinFacts(
      `${update.old_checkpoint} (old) ${blended} with ${update.new_checkpoint} (new)${guard}`,
      counted(update.points[0].rows, "dev row"),
      update.added_rows > 0 && counted(update.added_rows, "new train row"),
      update.added_labels.length > 0 && counted(update.added_labels.length, "new label"),
      scoreRule(update),
    ),
  );
}

// Says how the curve differs from what callers get, since it was measured when the update was made.
export function updateNotices(model, update) {
  const isLive = model.update === update.id;
  const onCurve = update.points.find(({ alpha }) => alpha === model.alpha);
  const { dev } = model;
  const differs = dev && (dev.correct !== onCurve?.correct || dev.negative_flips !== onCurve.negative_flips);
  return [
    update.stale &&
      notice("warning", html("b", "Stale. "), `${model.release} serves other weights than ${update.id} started from.`),
    !isLive && !update.stale && notice("", `${update.id} is not live. Callers get ${model.release}.`),
    isLive &&
      differs &&
      notice(
        "",
        `The live release, at alpha ${model.alpha}, gets ${percent(dev.accuracy)} of dev rows right `,
        `and breaks ${dev.negative_flips}. `,
        onCurve
          ? "The curve leaves out fixes and settings that came after the update."
          : "It lies between the slider's steps.",
      ),
    update.barrier &&
      notice(
        "critical",
        { id: "barrier" },
        html("b", "Loss barrier. "),
        sentence(update.barrier.summary),
        " It is shaded below.",
      ),
  ];
}

export function changesOfMeaning(update, step) {
  const { conflicts } = update;
  if (!conflicts) return null;
  const parts = ["changed", "unchanged", "trivially_unchanged"]
    .filter((name) => conflicts[name][step])
    .map((name) => `${conflicts[name][step].correct} of ${conflicts[name][step].rows} ${name.replace("_", " ")}`);
  const given = conflicts.by_given_labels[step];
  return notice(
    "warning",
    { id: "changes" },
    conflicts.summary,
    unconfirmedChanges(update).length > 0 && " Nobody has declared that, so it is a proposal until it is confirmed.",
    parts.length > 0 && ` Dev rows right at this alpha: ${parts.join(", ")}.`,
    given &&
      " The other figures take the suggested labels as right. By the labels that people gave, this alpha breaks " +
        `${counted(given.negative_flips, "row")} (${percent(given.negative_flip_rate)}).`,
  );
}

function commandLine(model, update, alpha) {
  if (update.stale) return `noflip pair ${model.name} live ${update.new_checkpoint}`;
  if (model.update === update.id) return `noflip retune ${model.name} --alpha ${alpha}`;
  const barrier = isInBarrier(update, alpha) ? " --allow barrier" : "";
  const confirm = unconfirmedChanges(update)
    .map((change) => ` --confirm=${shellWord(change.label)}`)
    .join("");
  return `noflip release ${model.name} --update ${update.id} --alpha ${alpha}${barrier}${confirm}`;
}

export const commandToServe = (model, update, alpha) =>
  note(
    update.stale ? "To blend its new side with what is live: " : "To serve this blend: ",
    command(commandLine(model, update, alpha)),
  );
