// Lists flipped rows, and counts them by label. The figures and the dial both show them in this way.

import { abstains, partsOf } from "./answers.js";
import { html } from "./dom.js";
import { number } from "./format.js";
import { firstOf, labelText, linkButton, note, rowText, table } from "./widgets.js";

function scoredAnswer({ label, text }, answer, score, minScore) {
  const unsure = abstains(score, minScore);
  return [
    labelText(answer, answer === label && !unsure ? "fixed" : "broken", text),
    ` ${score.toFixed(2)}`,
    unsure && " (abstains)",
  ];
}

// `rows` are as the API's FlippedRow. With `wrong`, a row shows its label in place of its old answer.
export function rowList(rows, { minScore, wrong, actions }) {
  const item = (row) => {
    const now = scoredAnswer(row, row.answer, row.score, minScore);
    const isWrong = row.answer !== row.label || abstains(row.score, minScore);
    return html(
      "li",
      { title: row.id },
      html("div.heading", rowText(row), actions && isWrong && linkButton("Explain", () => actions.explain(row))),
      wrong
        ? note("should be ", labelText(row.label, "fixed", row.text), " → gets ", now)
        : note("was ", scoredAnswer(row, row.old_answer, row.old_score, minScore), " → now ", now),
      !wrong && partsOf(row.label) && ![row.answer, row.old_answer].includes(row.label) &&
        note("should be ", labelText(row.label, "fixed", row.text)),
    );
  };
  return firstOf(rows, 5, (shown) => html("ul.rows", shown.map(item)));
}

export const bar = (count, longest) => html("span.bar", { style: { width: `${(55 * count) / longest}%` } });

// `labels` are as the API's LabelFlips. `longest` is the count that gets the longest bar.
export function labelFlipsTable(labels, longest) {
  const flipped = labels
    .filter((one) => one.negative_flips + one.positive_flips > 0)
    .sort((a, b) => b.negative_flips - a.negative_flips || b.positive_flips - a.positive_flips);
  if (flipped.length === 0) return note("No row flips.");
  const cells = ({ label, rows, negative_flips: broken, positive_flips: fixed }) => [
    labelText(label),
    number(rows),
    broken > 0 && html("div.bars.broken", `${broken} `, bar(broken, longest)),
    fixed > 0 && html("div.bars.fixed", bar(fixed, longest), ` ${fixed}`),
  ];
  return html(
    "div.label-flips",
    firstOf(flipped, 9, (shown) => table(["label", "#rows", "#broken", "fixed"], shown.map(cells))),
  );
}

export const mostFlips = (labels) =>
  labels.reduce((most, one) => Math.max(most, one.negative_flips, one.positive_flips), 1);
