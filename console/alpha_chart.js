// Draws one rate along alpha. Every caption lies outside the plot, where no curve can cross it.

import { caption, captionWidth, responsiveChart, scale, spreadApart, ticksAround } from "./axes.js";
import { html, svg } from "./dom.js";
import { shortPercent } from "./format.js";
import { card } from "./widgets.js";

// `rate` names a field of the update's points. `level` is an optional dashed line with a value and a name, and `marks`
// have an alpha and a name. Returns the chart's card, and a function that moves its cursor to a step of the grid.
export function alphaChart({ title, tone, update, rate, level, marks, onPick }) {
  const points = update.points.map((p) => ({ alpha: p.alpha, value: p[rate], ...p[`${rate}_interval`] }));
  const values = points.flatMap((point) => [point.low, point.high]).concat(level ? level.value : []);
  const ticks = ticksAround(Math.min(...values), Math.max(...values));
  const [height, left, top, bottom] = [220, 50, 26, 196];
  const y = scale(ticks[0], ticks.at(-1), bottom, top);
  const cursor = svg("circle.cursor", { r: 6.5 });
  let x = () => 0;
  let cursorStep = 0;

  function moveCursor(step) {
    cursorStep = step;
    cursor.setAttribute("cx", x(points[step].alpha));
    cursor.setAttribute("cy", y(points[step].value));
  }

  const chart = responsiveChart(title, height, (width) => {
    const right = width - 10;
    x = scale(0, 1, left, right);
    moveCursor(cursorStep);
    const across = (value) => ({ x1: left, x2: right, y1: y(value), y2: y(value) });
    const trace = (field) => points.map((point) => `${x(point.alpha)},${y(point[field])}`);
    const strip = (from, to) => ({ x: x(from), y: top, width: x(to) - x(from), height: bottom - top });
    const names = marks.map(({ name, alpha }) => ({ name, at: x(alpha), size: captionWidth(name) }));
    const pick = (event) => {
      const box = event.target.getBoundingClientRect();
      onPick((event.clientX - box.left) / box.width);
    };
    return [
      ticks.map((tick) => [svg("line.grid", across(tick)), caption(left - 9, y(tick) + 4, "end", shortPercent(tick))]),
      [0, 0.2, 0.4, 0.6, 0.8, 1].map((alpha) => caption(x(alpha), height - 4, "middle", alpha)),
      update.barrier && svg("rect.barrier", strip(update.barrier.low, update.barrier.high)),
      svg("polygon.band", { points: [...trace("high"), ...trace("low").reverse()].join(" ") }),
      level && svg("line.level", across(level.value)),
      marks.map(({ name, alpha }) =>
        svg("line.mark", { class: name, x1: x(alpha), x2: x(alpha), y1: top - 6, y2: bottom }),
      ),
      spreadApart(names, 0, width).map(({ name, at }) =>
        caption(at, top - 12, "middle", name, { class: `name ${name}` }),
      ),
      svg("polyline.curve", { points: trace("value").join(" ") }),
      cursor,
      svg("rect.target", { ...strip(0, 1), onclick: pick }),
    ];
  });
  chart.classList.add(tone);
  const legend = html(
    "div.legend",
    level && html("span", html("i.key.dashed"), level.name),
    html("span", html("i.key.area", { class: tone }), "95% CI"),
  );
  return { element: card(title, legend, chart), moveCursor };
}
