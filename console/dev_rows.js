// Works out which of an update's dev rows flip at each step of alpha.

import { abstains, brokenParts, hasParts, partsOf } from "./answers.js";

// `rows` need only be the dev rows that ever flip, if `labels` counts all of them by label. Returns, for each of the
// update's points, the rows that are broken and fixed as the API's FlippedRow, and their labels as its LabelFlips.
export function flipsAlongAlpha(model, update, rows, labels = rows.map(({ label }) => ({ label, rows: 1 }))) {
  const old = update.points.length - 1; // Alpha 1 answers exactly as old.
  const isRight = (row, step) => row.answers[step] === row.label && !abstains(row.scores[step], update.min_score);
  // A parser's tree counts as its outermost intent, which is the word after its first bracket.
  const mainLabel = (answer) => (model.task === "TASK_PARSE" && /^\[(\S+)/.exec(answer)?.[1]) || answer;
  const labelsIn = (answer) => (hasParts(model) && partsOf(answer)?.map(({ label }) => label)) || [mainLabel(answer)];
  const totals = new Map();
  for (const one of labels)
    for (const label of labelsIn(one.label)) totals.set(label, one.rows + (totals.get(label) ?? 0));

  return update.points.map((_, step) => {
    const flips = { broken: [], fixed: [] };
    const counts = new Map();
    for (const row of rows.filter((one) => one.answers[step] !== one.answers[old] || update.min_score > 0)) {
      const { id, text, text_pair, answers, scores } = row;
      // With parts, one row can be both broken and fixed.
      for (const [list, count, from, to] of [
        ["broken", "negative_flips", old, step],
        ["fixed", "positive_flips", step, old],
      ]) {
        const parts = hasParts(model) ? brokenParts(row, from, to, update.min_score) : [];
        if (parts.length === 0 && !(isRight(row, from) && !isRight(row, to))) continue;
        for (const label of hasParts(model) ? parts : [mainLabel(row.label)]) {
          if (!counts.has(label))
            counts.set(label, { label, rows: totals.get(label) ?? 0, negative_flips: 0, positive_flips: 0 });
          counts.get(label)[count]++;
        }
        flips[list].push({
          id,
          text,
          text_pair,
          label: row.label,
          old_answer: answers[old],
          old_score: scores[old],
          answer: answers[step],
          score: scores[step],
        });
      }
    }
    return { ...flips, labels: [...counts.values()] };
  });
}
