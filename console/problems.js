// Finds what is wrong with a model, for the list of models and for the top of its own page.

import { counted, percent, sentence, shortPercent } from "./format.js";

export const runningCanary = ({ canary }) => (canary?.release && !canary.end_time ? canary : undefined);

export const isOverBudget = (model) => model.dev?.negative_flip_rate > model.max_nfr;

// Returns the problems, worst first. Each has a tone, a title, what happened, what to do about it, and
// perhaps the part of the page to `see` for that.
export function problemsOf(model) {
  const { canary, dev } = model;
  const budget = shortPercent(model.max_nfr);
  const restore = "Copy the file back from a backup; the server tries it again every minute.";
  // If the model cannot answer, `problem` already reports its live weights.
  const lostFiles = model.problems.filter(({ kind }) => !model.problem || kind !== "KIND_LIVE_WEIGHTS");
  return [
    model.problem && {
      tone: "critical",
      title: "Cannot answer",
      text: sentence(model.problem),
      advice: "If that cannot be put right at once, roll back.",
    },
    ...lostFiles.map(({ message }) => ({
      tone: "critical",
      title: "File lost",
      text: sentence(message),
      advice: restore,
    })),
    isOverBudget(model) && {
      tone: "critical",
      title: "Over budget",
      text: `${model.release} breaks ${percent(dev.negative_flip_rate)} of dev rows, and the budget is ${budget}.`,
      advice: model.update ? "Retune to a higher alpha, or roll back." : "Roll back.",
      see: model.update && "dial",
    },
    canary?.problem && {
      tone: "warning",
      title: "Canary cannot answer",
      text: sentence(canary.problem),
      advice: "The live release is taking its share.",
    },
    canary?.over_budget && {
      tone: "warning",
      title: "Canary was over budget",
      text: `The server ended ${canary.release}: ${canary.end_reason}.`,
      advice: "Callers are back on the live release. Try a higher alpha, or more rows.",
    },
    model.broken_pins > 0 && {
      tone: "warning",
      title: counted(model.broken_pins, "broken pin"),
      text: `Callers get the wrong answer for ${counted(model.broken_pins, "pinned text")}.`,
      advice: "Explain each one to find its remedy.",
      see: "pins",
    },
  ].filter(Boolean);
}
