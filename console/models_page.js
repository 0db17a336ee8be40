// Every model of the server, those with problems first.

import { list } from "./api.js";
import { html, redrawOnChange } from "./dom.js";
import { counted, joinFacts, percent, served, shortPercent } from "./format.js";
import { isOverBudget, problemsOf, runningCanary } from "./problems.js";
import { healthBadges } from "./status.js";
import { time } from "./time.js";
import { command, note } from "./widgets.js";

const urgency = (model) => ({ critical: 2, warning: 1 })[problemsOf(model)[0]?.tone] ?? 0;

function flipRate(model) {
  if (!model.dev) return "Not measured";
  if (!model.update && model.dev.negative_flips === 0) return "None";
  return html("span", { class: isOverBudget(model) && "broken" }, percent(model.dev.negative_flip_rate));
}

function modelItem(model) {
  const { name, dev } = model;
  const canary = runningCanary(model);
  const fact = (title, value, detail) => html("div", html("dt.note", title), html("dd", value, detail && note(detail)));
  return html(
    "li.card.stack.model",
    html(
      "div.name",
      html("h2", html("a", { id: `model-${name}`, href: `#/models/${name}` }, name)),
      healthBadges(model),
    ),
    problemsOf(model).map(({ tone, text }) => html("p", { class: tone }, text)),
    html(
      "dl.tiles",
      fact("Live", [html("b.live", model.release), ` serves ${served(model)}`], time(model.release_time)),
      fact(
        "Dev accuracy",
        dev ? percent(dev.accuracy) : "Not measured",
        joinFacts(
          model.pins > 0 && counted(model.pins, "pin"),
          model.overridden_pins > 0 && counted(model.overridden_pins, "override"),
        ),
      ),
      fact(
        "Negative flip rate",
        flipRate(model),
        "max_nfr" in model ? `The budget is ${shortPercent(model.max_nfr)}` : "No budget is set",
      ),
      fact(
        "Canary",
        canary ? `${canary.release} takes ${shortPercent(canary.share)}` : "None",
        canary && `${canary.negative_flips} broken of ${counted(canary.sampled_rows, "sampled row")}`,
      ),
    ),
  );
}

function modelList(models) {
  const troubled = models.filter(urgency).length;
  if (models.length === 0) {
    return [
      html("h1", "Models"),
      html(
        "div.card.stack",
        "This server has no models yet. To train the first:",
        command("noflip train intents --base sentence-transformers/all-MiniLM-L6-v2 --train rows.csv"),
      ),
    ];
  }
  const sorted = models.toSorted((a, b) => urgency(b) - urgency(a) || a.name.localeCompare(b.name));
  return [
    html(
      "div",
      html("h1", "Models"),
      note(
        `${counted(models.length, "model")}, `,
        troubled > 0 ? `${troubled} with a problem.` : "with no known problems.",
      ),
    ),
    html("ul.stack", sorted.map(modelItem)),
  ];
}

export function modelsPage() {
  const element = html("div.stack", note("Loading…"));
  const draw = redrawOnChange(element, modelList);
  return {
    element,
    show: () => (document.title = "Models · noflip"),
    refresh: async () => draw(await list("models", "models")),
  };
}
