// A model's pins, with the fixes and overrides that hold them.

import { html } from "./dom.js";
import { badge, byline, firstOf, labelText, linkButton, note, rowText, section } from "./widgets.js";

// In the order in which they need someone's attention.
const kPinTones = { broken: "critical", overridden: "warning", stale: "warning", "has a fix": "good", held: "good" };

function pinState(pin, fixes) {
  if (pin.stale) return "stale";
  if (!pin.held) return pin.override ? "overridden" : "broken";
  return fixes.some((fix) => fix.pin === pin.id) ? "has a fix" : "held";
}

function pinItem(pin, actions) {
  const buttons =
    actions &&
    html(
      "div.buttons",
      !pin.held && !pin.stale && linkButton("Explain", () => actions.explain(pin), { id: `explain-${pin.id}` }),
      linkButton("Delete", () => actions.deletePin(pin), { id: `delete-${pin.id}`, "aria-label": `Delete ${pin.id}` }),
    );
  return html(
    "li",
    html("div.heading", html("div", html("span.id", pin.id), " ", badge(pin.state, kPinTones[pin.state])), buttons),
    rowText(pin),
    note(
      "must get ",
      labelText(pin.label, "fixed", pin.text),
      pin.stale
        ? ", which is retired"
        : !pin.held &&
            pin.answer && [
              pin.override ? "; the model alone answers " : ", but gets ",
              labelText(pin.answer, "broken", pin.text),
            ],
    ),
    note(byline(pin)),
  );
}

export function pinsSection(model, releases, pins, actions) {
  const fixes = releases.find(({ id }) => id === model.release)?.fixes ?? [];
  const rank = ({ state }) => Object.keys(kPinTones).indexOf(state);
  const sorted = pins.map((pin) => ({ ...pin, state: pinState(pin, fixes) })).sort((a, b) => rank(a) - rank(b));
  return section(
    "pins",
    "Pins, fixes and overrides",
    null,
    html(
      "div.card",
      pins.length === 0
        ? note("There are none. A pin records the answer that a text must get, and fixing a complaint makes one.")
        : firstOf(sorted, 5, (shown) =>
            html(
              "ul.rows",
              shown.map((pin) => pinItem(pin, actions)),
            ),
          ),
    ),
  );
}
