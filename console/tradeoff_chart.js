// Draws accuracy against flips for several updates. Their names stand in a margin, where no curve can cross them.

import { caption, responsiveChart, scale, spreadApart, ticksAround } from "./axes.js";
import { svg } from "./dom.js";
import { shortPercent } from "./format.js";

// Blends far below both of their ends run off the chart, since they would squeeze the others together.
function pointsInView(lines) {
  const ends = lines.flatMap(({ points }) => [points[0], points.at(-1)]);
  const floor = Math.min(...ends.map((point) => point.accuracy)) - 0.005;
  const reach = 1.2 * Math.max(...ends.map((point) => point.negative_flip_rate));
  const near = (point) => point.accuracy >= floor && point.negative_flip_rate <= reach;
  return lines.flatMap(({ points, matched }) => points.filter(near).concat(matched ?? []));
}

function tradeoffLine({ name, colour, kind, points, matched }, index, at) {
  const isMatched = (point) => matched !== undefined && matched.alpha === point.alpha;
  const dots = points
    .toSorted((a, b) => isMatched(a) - isMatched(b))
    .map((point) => {
      const r = isMatched(point) ? 6 : points.length === 1 ? 5 : kind === "ensemble" ? 1.2 : 2.5;
      const where = "alpha" in point ? `${name} at ${point.alpha}` : name;
      return svg(
        "circle",
        { ...at(point), r, class: isMatched(point) && points.length > 1 && "matched" },
        svg("title", `${where}: accuracy ${shortPercent(point.accuracy)}, ${point.negative_flips} broken`),
      );
    });
  return svg(
    "g.line",
    { class: kind, "data-line": index, style: { color: colour } },
    svg("polyline", { points: points.map((point) => Object.values(at(point)).join(",")).join(" ") }),
    dots,
  );
}

// `lines` have a name, a colour, a kind, points and perhaps a matched one.
export function tradeoffChart(lines, target) {
  const shown = pointsInView(lines);
  const old = lines[0].points[0].old_accuracy;
  const accuracies = [target, old, ...shown.map((point) => point.accuracy)];
  const ups = ticksAround(Math.min(...accuracies), Math.max(...accuracies), 8);
  const mostFlips = Math.max(...shown.map((point) => point.negative_flip_rate));
  const [height, left, top, bottom] = [400, 52, 12, 356];
  const y = scale(ups[0], ups.at(-1), bottom - 10, top);

  return responsiveChart("Accuracy against negative flip rate", height, (width) => {
    const right = width - 66;
    const alongs = ticksAround(0, mostFlips, Math.max(2, Math.floor((right - left) / 100)));
    const x = scale(0, alongs.at(-1), left + 12, right);
    const at = (point) => ({ cx: x(point.negative_flip_rate), cy: y(point.accuracy) });
    const across = (value) => ({ x1: left, x2: right, y1: y(value), y2: y(value) });
    const names = lines
      .filter(({ kind }) => kind === "blend")
      .map(({ name, colour, points }) => ({ name, colour, ...at(points[0]) }))
      .concat({ name: "target", cx: right, cy: y(target) }, { name: "old", cx: right, cy: y(old) })
      .map((name) => ({ ...name, at: name.cy, size: 17 }));
    return [
      ups.map((tick) => [svg("line.grid", across(tick)), caption(left - 7, y(tick) + 4, "end", shortPercent(tick))]),
      alongs.map((tick) => [
        svg("line.grid", { x1: x(tick), x2: x(tick), y1: top, y2: bottom }),
        caption(x(tick), bottom + 17, "middle", shortPercent(tick)),
      ]),
      caption((left + right) / 2, height - 6, "middle", "negative flip rate"),
      svg("line.level", across(target)),
      svg("line.leader", across(old)),
      spreadApart(names, 2, bottom).map(({ name, colour, cx, cy, at }) =>
        svg(
          "g",
          { style: { color: colour ?? "var(--faint)" } },
          svg("polyline.leader", { points: `${cx},${cy} ${right},${cy} ${right + 12},${at}` }),
          caption(right + 16, at + 4, "start", name, { class: "name" }),
        ),
      ),
      // An inner svg cuts off what lies outside it.
      svg("svg", { width: right + 8, height: bottom }, lines.map((line, i) => tradeoffLine(line, i, at)).reverse()),
    ];
  });
}
