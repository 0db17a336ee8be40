// Shows what a release would change, from the reply to its dry run.

import { html } from "./dom.js";
import { counted, number, percent, served } from "./format.js";
import { againstPrevious } from "./releases.js";
import { firstOf, labelText, note, rowText, tile, warningList } from "./widgets.js";

// The server warns in these words of a request that would make no release.
export const changesNothing = (release) => release.warnings.some((warning) => warning.startsWith("nothing changed"));

function dryRunTiles(release) {
  const { dev, previous } = release;
  const flips = againstPrevious(release);
  if (!flips)
    return note(
      dev ? `It gets ${percent(dev.accuracy)} of its own ${counted(dev.rows, "dev row")} right. ` : "",
      `It was not measured on the same rows as ${previous}, so its flips are unknown.`,
    );
  return html(
    "div.columns.three.effect",
    tile("Accuracy", percent(flips.accuracy), "", `Now ${percent(flips.old_accuracy)}`),
    tile(
      "Breaks",
      number(flips.negative_flips),
      flips.negative_flips > 0 && "broken",
      `of ${counted(flips.rows, "dev row")}`,
    ),
    tile("Fixes", number(flips.positive_flips), flips.positive_flips > 0 && "fixed", `against ${previous}`),
  );
}

const changedAnswer = ({ text, text_pair, previous_answer, answer, label }) =>
  html(
    "li",
    rowText({ text, text_pair }),
    note(
      "was ",
      labelText(previous_answer, label === previous_answer ? "fixed" : label && "broken", text),
      " → would be ",
      labelText(answer, label === answer ? "fixed" : label && "broken", text),
    ),
  );

export function dryRunView(release) {
  const { dev, previous_dev, traffic, fixed_pins, changed_answers } = release;
  if (changesNothing(release)) return warningList(release.warnings);
  const rate = (point) => percent(point.negative_flip_rate);
  return [
    release.kind !== "KIND_FIX" && html("p", `${release.model} would serve `, html("b", served(release)), "."),
    dryRunTiles(release),
    release.update &&
      dev &&
      previous_dev &&
      dev.negative_flips !== previous_dev.negative_flips &&
      html("p", `The update's negative flip rate would go from ${rate(previous_dev)} to ${rate(dev)}.`),
    release.kind !== "KIND_FIX" &&
      fixed_pins.length > 0 &&
      html("p", `It would hold ${counted(fixed_pins.length, "more pin")}: ${fixed_pins.join(", ")}.`),
    traffic &&
      html("p", `Of ${counted(traffic.texts, "kept text")}, it would change ${counted(traffic.changed, "other")}.`),
    changed_answers.length > 0 && firstOf(changed_answers, 3, (shown) => html("ul.rows", shown.map(changedAnswer))),
    warningList(release.warnings),
  ];
}
