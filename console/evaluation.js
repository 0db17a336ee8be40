// One evaluation in detail: its figures, its commonest confusions, and the rows behind them.

import { html } from "./dom.js";
import { bar, labelFlipsTable, mostFlips, rowList } from "./flips.js";
import { bounds, counted, interval, microF1, number, partsFlipped, percent, signedPoints } from "./format.js";
import { firstOf, labelText, note, switchCard, table, tile, warningList } from "./widgets.js";

// The rows of an update's review are no random sample, so only the estimate from them says anything about traffic.
export function estimateTiles(estimate) {
  return html(
    "div.tiles",
    tile(
      "Negative flip rate",
      percent(estimate.negative_flip_rate),
      "broken",
      `of kept requests, against ${estimate.baseline}`,
      interval(estimate.negative_flip_rate_interval),
    ),
    tile("Gain in accuracy", signedPoints(estimate.gain), "", `95% CI ${bounds(estimate.gain_interval)}`),
    tile("Answers changed", number(estimate.changed_requests), "", `of ${counted(estimate.requests, "kept request")}`),
    tile(
      "Texts labelled",
      number(estimate.labelled_texts),
      "",
      `They tell as much as ${number(estimate.equivalent_rows)} random ones`,
    ),
  );
}

function evaluationTiles(evaluation, compared) {
  const { baseline, rows, correct, abstentions, parts } = evaluation;
  const gain = `${signedPoints(evaluation.accuracy - evaluation.old_accuracy)} on ${baseline}`;
  return html(
    "div.tiles",
    tile(
      "Accuracy",
      percent(evaluation.accuracy),
      "",
      compared ? gain : `${number(correct)} of ${counted(rows, "row")}`,
      interval(evaluation.accuracy_interval),
      parts && microF1(parts, compared),
    ),
    compared
      ? [
          tile(
            `Broken against ${baseline}`,
            number(evaluation.negative_flips),
            evaluation.negative_flips > 0 && "broken",
            `${percent(evaluation.negative_flip_rate)} of rows`,
            interval(evaluation.negative_flip_rate_interval),
            parts && partsFlipped(parts.negative_flips),
          ),
          tile(
            `Fixed against ${baseline}`,
            number(evaluation.positive_flips),
            evaluation.positive_flips > 0 && "fixed",
            `${baseline} got ${percent(evaluation.old_accuracy)} right`,
            parts && partsFlipped(parts.positive_flips),
          ),
        ]
      : [
          tile("Macro F1", evaluation.macro_f1.toFixed(3), "", "The mean over the labels"),
          tile("Flips", "None", "quiet", "No earlier release is kept"),
        ],
    tile(
      "Remaining errors",
      number(rows - correct),
      "",
      `of ${counted(rows, "row")}`,
      abstentions > 0 && `${counted(abstentions, "abstention")} below a score of ${evaluation.min_score}`,
    ),
  );
}

function confusionTable(confusions) {
  if (confusions.length === 0) return note("No label is confused with another.");
  const cells = ({ label, answer, rows, other_slots, other_span }) => [
    label ? labelText(label) : html("i", "none"),
    other_slots || other_span
      ? html("i", other_slots ? "other slots" : "other words")
      : !answer || answer === label
        ? html("i", answer ? "abstains" : "missed")
        : labelText(answer),
    html("div.bars.broken", bar(rows, confusions[0].rows), ` ${rows}`),
  ];
  return html(
    "div.confusions",
    firstOf(confusions, 9, (shown) => table(["right label", "answer", "rows"], shown.map(cells))),
  );
}

// `choice` keeps which lists are open. With `withoutTexts`, the evaluation's rows have been removed.
export function evaluationView(evaluation, { choice, actions, withoutTexts }) {
  const { rows, correct, negative_flips, positive_flips, labels } = evaluation;
  const warnings = warningList(evaluation.warnings);
  if (rows === 0) return [note("No row is left to measure."), warnings];
  if (evaluation.estimate) return [estimateTiles(evaluation.estimate), warnings];
  const compared = evaluation.baseline !== evaluation.release;
  const rowPanel = (key, count, listed) => ({
    key,
    name: `${number(count)} ${key}`,
    isEmpty: count === 0,
    draw: () => {
      if (count === 0) return note(`No row is ${key}.`);
      if (withoutTexts) return note("A saved report leaves out the texts of feedback. The console shows them.");
      return [
        rowList(listed, { minScore: evaluation.min_score, wrong: key === "wrong", actions }),
        listed.length < count && note(`Only the first ${number(listed.length)} are listed.`),
      ];
    },
  });
  const flipPanels = [
    rowPanel("broken", negative_flips, evaluation.negative_flip_rows),
    rowPanel("fixed", positive_flips, evaluation.positive_flip_rows),
  ];
  const labelPanels = [
    { key: "confusions", name: "Confusions", draw: () => confusionTable(evaluation.confusions) },
    compared && { key: "flips", name: "Flips", draw: () => labelFlipsTable(labels, mostFlips(labels)) },
  ].filter(Boolean);
  const rowPanels = [...(compared ? flipPanels : []), rowPanel("wrong", rows - correct, evaluation.wrong_rows)];
  return [
    evaluationTiles(evaluation, compared),
    html(
      "div.columns",
      switchCard("figure-rows", compared ? "Rows" : "Rows that it gets wrong", rowPanels, choice),
      switchCard("figure-labels", compared ? "By label" : "Commonest confusions", labelPanels, choice),
    ),
    warnings,
  ];
}
