// Works out which of an update's dev rows flip at each step of alpha.

import { abstains } from "./flips.js";

// `rows` need only be the dev rows that ever flip, if `labels` counts all of them by label. Returns, for each of the
// update's points, the rows that are broken and fixed as the API's FlippedRow, and their labels as its LabelFlips.
export function flipsAlongAlpha(model, update, rows, labels = rows.map(({ label }) => ({ label, rows: 1 }))) {
  const old = update.points.length - 1; // Alpha 1 answers exactly as old.
  const isRight = (row, step) => row.answers[step] === row.label && !abstains(row.scores[step], update.min_score);
  // A parser's tree counts as its outermost intent, which is the word after its first bracket.
  const mainLabel = (answer) => (model.task === "TASK_PARSE" && /^\[(\S+)/.exec(answer)?.[1]) || answer;
  const totals = new Map();
  for (const one of labels) totals.set(mainLabel(one.label), one.rows + (totals.get(mainLabel(one.label)) ?? 0));

  return update.points.map((_, step) => {
    const flips = { broken: [], fixed: [] };
    const counts = new Map();
    for (const row of rows.filter((one) => isRight(one, step) !== isRight(one, old))) {
      const { id, text, answers, scores } = row;
      const [label, broken] = [mainLabel(row.label), isRight(row, old)];
      if (!counts.has(label))
        counts.set(label, { label, rows: totals.get(label), negative_flips: 0, positive_flips: 0 });
      counts.get(label)[broken ? "negative_flips" : "positive_flips"]++;
      flips[broken ? "broken" : "fixed"].push({
        id,
        text,
        label: row.label,
        old_answer: answers[old],
        old_score: scores[old],
        answer: answers[step],
        score: scores[step],
      });
    }
    return { ...flips, labels: [...counts.values()] };
  });
}
