// Loss, accuracy and flips over the plane through three checkpoints' weights.

import { html } from "./dom.js";
import { counted, joinFacts, scoreRule } from "./format.js";
import { planeMap } from "./plane_map.js";
import { card, note, section, warningList } from "./widgets.js";

export function planeSection(plane) {
  const [first, second, third] = plane.checkpoints;
  const distance = (to) => `${to.checkpoint} is ${+Math.hypot(to.x, to.y).toPrecision(3)} from ${first.checkpoint}`;
  const map = (id, title, aside, measure) => {
    const corners = plane.checkpoints.map((place) => `${place.checkpoint} ${measure.format(measure.value(place))}`);
    return html(
      "div",
      { id },
      card(
        title,
        note(aside),
        planeMap(`${title} on the plane`, plane, measure),
        html("p.corners", joinFacts(...corners)),
      ),
    );
  };
  const format = (rate) => `${+(100 * rate).toFixed(1)}%`;
  return section(
    "plane",
    "The plane through three checkpoints",
    null,
    note(
      joinFacts(
        distance(second),
        distance(third),
        counted(first.point.rows, plane.dev_dataset ? "dev row" : "row"),
        `${plane.grid.length} places`,
        scoreRule(plane),
      ),
    ),
    warningList(plane.warnings),
    html(
      "div.columns.three",
      map("loss-map", "Loss", "cross-entropy", { value: (place) => place.loss, format: (loss) => loss.toFixed(2) }),
      map("accuracy-map", "Accuracy", "", { value: (place) => place.point.accuracy, format, higherIsBetter: true }),
      map("nfr-map", "Negative flip rate", `against ${first.checkpoint}`, {
        value: (place) => place.point.negative_flip_rate,
        format,
      }),
    ),
    note(
      "The axes are Euclidean distances between weights, and the dotted lines are the blends of the first checkpoint ",
      "with the other two. Brighter is better. Colours between the measured places are interpolated; point at a place ",
      "for its figures.",
    ),
  );
}
