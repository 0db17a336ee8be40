// The dial: an update's curve with a slider for alpha, and the rows that flip at it.

import { alphaChart } from "./alpha_chart.js";
import { changesOfMeaning, commandToServe, isInBarrier, updateNotices, updateOrigin } from "./dial_notes.js";
import { html, redraw } from "./dom.js";
import { labelFlipsTable, mostFlips, rowList } from "./flips.js";
import {
  counted,
  interval,
  microF1,
  number,
  partsFlipped,
  percent,
  sentence,
  shortPercent,
  signedPoints,
} from "./format.js";
import { isOverBudget, runningCanary } from "./problems.js";
import { button, card, note, section, switchCard, tile, warningList } from "./widgets.js";

function marksOf(model, update) {
  const canary = runningCanary(model);
  return [
    { name: "proposed", alpha: update.proposed_alpha },
    model.update === update.id
      ? { name: "live", alpha: model.alpha }
      : model.release === update.base_release && { name: "live", alpha: 1 },
    canary?.update === update.id && { name: "canary", alpha: canary.alpha },
  ].filter(Boolean);
}

// Where the live alpha is over budget, the nearest higher one that is not.
function alphaWithinBudget(model, update) {
  if (model.update !== update.id || !isOverBudget(model)) return undefined;
  const fits = (point) => point.negative_flip_rate <= model.max_nfr && !isInBarrier(update, point.alpha);
  return update.points.find((point) => point.alpha > model.alpha && fits(point))?.alpha;
}

function dialTiles(update, step) {
  const [point, alone] = [update.points[step], update.points[0]];
  const held = update.pins.filter((pin) => pin.held[step]).length;
  return [
    tile(
      "Accuracy",
      percent(point.accuracy),
      "",
      `${signedPoints(point.accuracy - point.old_accuracy)} on old`,
      interval(point.accuracy_interval),
      point.parts && microF1(point.parts, true),
    ),
    tile(
      "Negative flip rate",
      percent(point.negative_flip_rate),
      "",
      `${number(point.negative_flips)} of ${counted(point.rows, "dev row")}`,
      interval(point.negative_flip_rate_interval),
    ),
    tile(
      "Rows broken",
      number(point.negative_flips),
      point.negative_flips > 0 && "broken",
      `New alone breaks ${number(alone.negative_flips)}`,
      point.parts && partsFlipped(point.parts.negative_flips),
      update.pins.length > 0 && `${held} of ${counted(update.pins.length, "pin")} held`,
    ),
    tile(
      "Rows fixed",
      number(point.positive_flips),
      "fixed",
      `New alone fixes ${number(alone.positive_flips)}`,
      point.parts && partsFlipped(point.parts.positive_flips),
    ),
  ];
}

// `flips` is the result of flipsAlongAlpha. `choice` keeps the slider's alpha and the open list, so that they outlast
// the section, and `aside` goes beside the title.
export function dialSection({ model, update, flips, choice, actions, aside }) {
  const isLive = model.update === update.id;
  const marks = marksOf(model, update);
  const withinBudget = alphaWithinBudget(model, update);
  const shortcuts = marks.concat(withinBudget ? { name: "within budget", alpha: withinBudget, tone: "good" } : []);
  const lastStep = update.points.length - 1;
  // Every alpha has the same scale, so that bars shrink as the slider moves.
  const longestBar = mostFlips(flips.flatMap(({ labels }) => labels));
  const slider = html("input", {
    id: "alpha",
    type: "range",
    min: 0,
    max: 1,
    step: 1 / lastStep,
    oninput: () => pick(slider.value),
  });
  const pointNow = () => update.points[Math.round(slider.valueAsNumber * lastStep)];
  const output = html("output", { id: "alpha-value", for: "alpha", "aria-hidden": "true" });
  const retune =
    actions && isLive && button("", () => actions.retune(pointNow().alpha), { id: "retune", class: "primary" });
  const [tiles, details] = [html("div.tiles"), html("div.stack")];
  const old = update.points[lastStep].accuracy;
  const charts = [
    { title: "Accuracy", tone: "fixed", rate: "accuracy", level: { value: old, name: `old ${percent(old)}` } },
    {
      title: "Negative flip rate",
      tone: "broken",
      rate: "negative_flip_rate",
      level: "max_nfr" in model && { value: model.max_nfr, name: `budget ${shortPercent(model.max_nfr)}` },
    },
  ].map((chart) => alphaChart({ ...chart, update, marks, onPick: pick }));

  function show(alpha) {
    slider.value = alpha;
    const point = pointNow();
    const step = update.points.indexOf(point);
    output.textContent = point.alpha.toFixed(2);
    slider.setAttribute(
      "aria-valuetext",
      `${point.alpha}: accuracy ${percent(point.accuracy)}, ${point.negative_flips} broken`,
    );
    if (retune) retune.disabled = point.alpha === model.alpha;
    if (retune) retune.textContent = retune.disabled ? "This alpha is live" : `Retune to ${point.alpha.toFixed(2)}…`;
    for (const chart of charts) chart.moveCursor(step);
    const panels = ["broken", "fixed"].map((key) => ({
      key,
      name: `${number(flips[step][key].length)} ${key}`,
      draw: () =>
        flips[step][key].length === 0
          ? note(`No row is ${key} at this alpha.`)
          : rowList(flips[step][key], { minScore: update.min_score, actions: isLive && actions }),
    }));
    redraw(tiles, dialTiles(update, step));
    redraw(
      details,
      changesOfMeaning(update, step),
      html(
        "div.columns",
        switchCard("dial-rows", "Flipped rows", panels, choice),
        card("Flips per label", null, labelFlipsTable(flips[step].labels, longestBar)),
      ),
      commandToServe(model, update, point.alpha),
    );
  }

  function pick(alpha) {
    choice.alpha = alpha;
    show(alpha);
  }

  show(choice.alpha ?? (isLive ? model.alpha : update.proposed_alpha));
  return section(
    "dial",
    `The dial of ${update.id}`,
    aside,
    updateOrigin(update),
    updateNotices(model, update),
    html(
      "div.card.slider",
      html("label", { for: "alpha" }, "alpha ", output),
      html("div.track", slider, html("div.ends", html("span", "0 · all new"), html("span", "all old · 1"))),
      html(
        "div.buttons",
        html(
          "div.switch",
          { id: "marks" },
          shortcuts.map(({ name, alpha, tone = name }) =>
            button(`${name} ${alpha}`, () => pick(alpha), { id: `mark-${tone}`, class: tone }),
          ),
        ),
        retune,
      ),
    ),
    tiles,
    html(
      "div.columns",
      charts.map(({ element }) => element),
    ),
    details,
    note(`The proposed alpha is ${update.proposed_alpha}. ${sentence(update.proposal)}`),
    warningList(update.warnings),
  );
}
