// Loads the live update, or one that is waiting, and shows its dial.

import { get, list, modelPath } from "./api.js";
import { flipsAlongAlpha } from "./dev_rows.js";
import { dialSection } from "./dial.js";
import { html, redraw } from "./dom.js";
import { sentence } from "./format.js";
import { runningCanary } from "./problems.js";
import { command, dropdown, linkButton, notice } from "./widgets.js";

// Pairs of an update's id and its name, the live one first.
function updatesOf(model) {
  const roles = [
    [model.update, "live"],
    [runningCanary(model)?.update, "the canary"],
    [model.pending_update, "not yet released"],
  ];
  return roles
    .filter(([id], i) => id && roles.findIndex(([other]) => other === id) === i)
    .map(([id, role]) => [id, `${id}, ${role}`]);
}

export function dialTab(name, actions) {
  const element = html("div.stack");
  let model, chosen, drawnKey, choice, choiceKey;

  async function draw() {
    const updates = updatesOf(model);
    const id = updates.some(([one]) => one === chosen) ? chosen : updates[0]?.[0];
    const key = JSON.stringify([id, updates, model.etag, model.dev]);
    if (key === drawnKey) return;
    drawnKey = key;
    if (!id) {
      return redraw(
        element,
        html(
          "div.card.stack",
          `${name} serves ${model.checkpoint} alone, so it has no alpha to move. An update gives it one:`,
          command(`noflip update ${name} --train more_rows.csv`),
        ),
      );
    }
    // The slider goes back to the live alpha when that has moved, and otherwise stays where it was put.
    if (choiceKey !== `${id} ${model.alpha}`) [choice, choiceKey] = [{}, `${id} ${model.alpha}`];
    if (!element.firstChild) redraw(element, html("div.card.waiting", "Loading…"));
    const choose = (other) => {
      [chosen, drawnKey] = [other, undefined];
      draw();
    };
    const aside = updates.length > 1 && dropdown("dial-update", "update", updates, id, choose);
    const path = `${modelPath(name)}/updates/${id}`;
    const retry = linkButton("Try again", () => choose(chosen));
    const view = await Promise.all([get(path), list(`${path}/rows`, "rows")]).then(
      ([update, rows]) =>
        dialSection({ model, update, flips: flipsAlongAlpha(model, update, rows), choice, actions, aside }),
      (error) => [
        aside,
        notice("critical", html("b", `${id} could not be read. `), sentence(error.message), " ", retry),
      ],
    );
    if (key === drawnKey) redraw(element, view);
  }

  function update(snapshot) {
    model = snapshot.model;
    draw();
  }

  return { element, update };
}
