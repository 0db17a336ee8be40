// Several updates' flips at equal accuracy.

import { html } from "./dom.js";
import { bounds, counted, duration, joinFacts, percent, scoreRule } from "./format.js";
import { tradeoffChart } from "./tradeoff_chart.js";
import { card, note, section, table, warningList } from "./widgets.js";

// Successive hues are far apart, however many lines the chart has.
function lineColour(index) {
  const hue = 265 + 137.5 * index;
  return `light-dark(oklch(0.52 0.17 ${hue}), oklch(0.76 0.14 ${hue}))`;
}

function updateLine(entry, index) {
  const { recipe = { method: "imported" }, training_seconds: seconds } = entry;
  const method = [
    recipe.method,
    "strength" in recipe && `strength ${recipe.strength}`,
    recipe.soup > 1 && `soup of ${recipe.soup}`,
    entry.unlabelled_rows > 0 && "self-trained",
  ]
    .filter(Boolean)
    .join(", ");
  const blend = { BLEND_KIND_FISHER: "Fisher", BLEND_KIND_GUARDED: "guarded" }[entry.blend] ?? "plain";
  const cells = [method, blend, seconds > 0 && duration(seconds)];
  return { ...entry, id: entry.update, name: entry.update, kind: "blend", colour: lineColour(index), cells };
}

function ensembleLine(ensemble, updates) {
  const alone = ensemble.kind === "KIND_NEW_MODELS";
  const { id, colour } = alone
    ? { id: "all", colour: "var(--ink)" }
    : updates.find((u) => u.id === ensemble.updates[0]);
  const method = alone ? `${ensemble.models} new models` : "old with new";
  const cells = [method, "ensemble", ""];
  return { ...ensemble, id, name: `ensemble of ${method} (${id})`, kind: "ensemble", colour, cells };
}

function comparisonTable(lines) {
  const base = lines[0].matched?.negative_flips;
  const rows = lines.map(({ id, kind, colour, cells, points, matched }) => {
    const point = matched ?? points.reduce((best, next) => (next.correct > best.correct ? next : best));
    const rate = (name) => `${percent(point[name])} (${bounds(point[`${name}_interval`])})`;
    const relative = !matched ? "below target" : base ? `${Math.round((100 * point.negative_flips) / base)}%` : "";
    const shape = points.length === 1 ? "dot" : kind === "ensemble" && "dashed";
    const key = html("i.key", { class: shape, style: { color: colour } });
    const figures = [point.alpha?.toFixed(2), rate("accuracy"), point.negative_flips, rate("negative_flip_rate")];
    return [[key, id], ...cells, ...figures, relative];
  });
  const measures = ["#accuracy (95% CI)", "#broken", "#NFR (95% CI)", `#broken vs ${lines[0].id}`];
  return table(["update", "method", "blend", "#training", "#alpha", ...measures], rows);
}

export function comparisonSection(comparison) {
  const updates = comparison.entries.map(updateLine);
  const lines = updates.concat(comparison.ensembles.map((ensemble) => ensembleLine(ensemble, updates)));
  const chart = tradeoffChart(lines, comparison.target_accuracy);
  const figures = comparisonTable(lines);
  const pickOut = (index) => {
    for (const line of chart.querySelectorAll(".line"))
      line.classList.toggle("dim", index >= 0 && +line.dataset.line !== index);
  };
  [...figures.tBodies[0].rows].forEach((row, index) => {
    row.tabIndex = 0;
    row.onmouseenter = row.onfocus = () => pickOut(index);
    row.onmouseleave = row.onblur = () => pickOut(-1);
  });
  const first = lines[0].points[0];
  return section(
    "comparison",
    "Flips at equal accuracy",
    null,
    note(
      joinFacts(
        `${counted(updates.length, "update")} from ${comparison.old_checkpoint}`,
        counted(first.rows, comparison.dev_dataset ? "dev row" : "row"),
        `old ${percent(first.old_accuracy)}`,
        `target ${percent(comparison.target_accuracy)}`,
        scoreRule(comparison),
      ),
    ),
    warningList(comparison.warnings),
    card(
      "Accuracy against negative flip rate",
      note("A dot is 0.05 of alpha. Up and to the left is better."),
      chart,
      html("div.wide", figures),
    ),
    note(
      "Each update is at the largest alpha that reaches the target, which is ringed, or else at its most accurate. ",
      "An ensemble averages several models' probabilities, and cannot be served. ",
      "Point at a line of the table, or tab to it, to pick it out.",
    ),
  );
}
