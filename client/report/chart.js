"use strict";

// Appends an element of the parent's kind, HTML or SVG. Text goes in as text, never as markup.
function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Round values that enclose low and high, about `count` steps apart.
function ticksAround(low, high, count = 5) {
  const least = Math.max(0.001, (high - low) / count);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((s) => s * power >= least * (1 - 1e-9));
  const first = Math.floor(low / step + 1e-9);
  const last = Math.max(first + 1, Math.ceil(high / step - 1e-9));
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

// The linear map that takes `from` and `to` to `start` and `end`.
const scale = (from, to, start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);
const shortPercent = (rate) => `${+(100 * rate).toFixed(1)}%`;

// Draws a rate along alpha. `points` have alpha, value, low and high; `level` is a dashed line with
// a value and a name, or null; `marks` have alpha and a name; `barrier` may be undefined. Returns a
// function that moves the cursor.
function drawChart(svg, points, level, marks, barrier, onPick) {
  const [width, height, left, right, top, bottom] = [520, 220, 42, 510, 22, 196];
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const values = points.flatMap((point) => [point.low, point.high]).concat(level ? level.value : []);
  const ticks = ticksAround(Math.min(...values), Math.max(...values));
  const x = scale(0, 1, left, right);
  const y = scale(ticks[0], ticks.at(-1), bottom, top);
  const across = (value) => ({ x1: left, x2: right, y1: y(value), y2: y(value) });
  const trace = (field) => points.map((point) => `${x(point.alpha)},${y(point[field])}`);

  for (const tick of ticks) {
    add(svg, "line", { class: "grid", ...across(tick) });
    add(svg, "text", { x: left - 7, y: y(tick) + 4, "text-anchor": "end" }, shortPercent(tick));
  }
  for (const alpha of [0, 0.2, 0.4, 0.6, 0.8, 1]) {
    add(svg, "text", { x: x(alpha), y: height - 6, "text-anchor": "middle" }, alpha);
  }
  if (barrier) {
    const [from, to] = [x(barrier.low), x(barrier.high)];
    add(svg, "rect", { class: "barrier", x: from, y: top, width: to - from, height: bottom - top });
  }
  add(svg, "polygon", { class: "band", points: [...trace("high"), ...trace("low").reverse()] });
  if (level) {
    add(svg, "line", { class: "level", ...across(level.value) });
    add(svg, "text", { x: left + 4, y: y(level.value) + 14 }, level.name);
  }
  // Two marks put their names on opposite sides, so that these never overlap.
  marks.toSorted((a, b) => a.alpha - b.alpha).forEach((mark, i, all) => {
    const group = add(svg, "g", { class: `mark ${mark.name}` });
    const at = x(mark.alpha);
    add(group, "line", { x1: at, x2: at, y1: top - 4, y2: bottom });
    const before = i === 0 && all.length > 1 ? mark.alpha > 0.05 : mark.alpha > 0.85;
    const crowded = i === 1 && all[1].alpha - all[0].alpha < 0.2 && (before || all[0].alpha <= 0.05);
    const place = { x: at + (before ? -3 : 3), y: crowded ? top + 8 : top - 7 };
    add(group, "text", { ...place, "text-anchor": before ? "end" : "start" }, mark.name);
  });
  add(svg, "polyline", { class: "curve", points: trace("value") });
  const cursor = add(svg, "circle", { class: "cursor", r: 7 });

  svg.addEventListener("click", (event) => {
    const box = svg.getBoundingClientRect();
    onPick((((event.clientX - box.left) / box.width) * width - left) / (right - left));
  });
  return (step) => {
    cursor.setAttribute("cx", x(points[step].alpha));
    cursor.setAttribute("cy", y(points[step].value));
  };
}

// Draws accuracy against flips. `lines` have a name, a colour, a kind, points and perhaps a matched
// one. Blends far below both of their ends run off the chart. Returns each line's element.
function drawTradeoff(svg, lines, target) {
  const [width, height, left, right, top, bottom] = [1080, 400, 52, 1046, 22, 356];
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const ends = lines.flatMap(({ points }) => [points[0], points.at(-1)]);
  const floor = Math.min(...ends.map((point) => point.accuracy)) - 0.005;
  const reach = 1.2 * Math.max(...ends.map((point) => point.negative_flip_rate));
  const near = (point) => point.accuracy >= floor && point.negative_flip_rate <= reach;
  const shown = lines.flatMap(({ points, matched }) => points.filter(near).concat(matched ?? []));
  const accuracies = [target, ...shown.map((point) => point.accuracy)];
  const ups = ticksAround(Math.min(...accuracies), Math.max(...accuracies), 8);
  const alongs = ticksAround(0, Math.max(...shown.map((point) => point.negative_flip_rate)), 10);
  const x = scale(0, alongs.at(-1), left + 12, right);
  const y = scale(ups[0], ups.at(-1), bottom - 10, top);
  const at = (point) => ({ cx: x(point.negative_flip_rate), cy: y(point.accuracy) });

  for (const tick of ups) {
    add(svg, "line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) });
    add(svg, "text", { x: left - 7, y: y(tick) + 4, "text-anchor": "end" }, shortPercent(tick));
  }
  for (const tick of alongs) {
    add(svg, "line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom });
    add(svg, "text", { x: x(tick), y: bottom + 16, "text-anchor": "middle" }, shortPercent(tick));
  }
  add(svg, "text", { x: (left + right) / 2, y: height - 6, "text-anchor": "middle" }, "negative flip rate");
  add(svg, "line", { class: "level", x1: left, x2: right, y1: y(target), y2: y(target) });
  add(svg, "text", { x: x(0) + 6, y: y(target) - 6 }, `target ${(100 * target).toFixed(2)}%`);
  add(svg, "text", { x: x(0) - 10, y: y(ends[0].old_accuracy) + 18 }, "old");

  // An inner svg cuts off what lies outside it.
  const plot = add(svg, "svg", { width, height: bottom });
  const named = [];
  return lines.toReversed().map(({ name, colour, kind, points, matched }) => {
    const group = add(plot, "g", { class: `line ${kind}`, style: `color: ${colour}` });
    add(group, "polyline", { points: points.map((point) => Object.values(at(point))).join(" ") });
    for (const point of points) {
      const ringed = matched && matched.alpha === point.alpha;
      const r = ringed ? 6 : points.length === 1 ? 5 : kind === "ensemble" ? 1.2 : 2.5;
      const dot = add(group, "circle", { ...at(point), r, class: ringed && points.length > 1 ? "matched" : "" });
      const where = "alpha" in point ? `${name} at ${point.alpha}` : name;
      add(dot, "title", {}, `${where}: accuracy ${shortPercent(point.accuracy)}, ${point.negative_flips} broken`);
    }
    if (kind === "blend") {
      const label = { x: at(points[0]).cx + 7, y: at(points[0]).cy - 6 };
      while (named.some((other) => Math.abs(other.x - label.x) < 26 && Math.abs(other.y - label.y) < 13)) label.y += 14;
      named.push(label);
      add(group, "text", label, name);
    }
    group.append(...group.querySelectorAll(".matched"));
    return group;
  }).reverse();
}

// Maps 0 to a dark colour and 1 to a bright one.
function heat(share) {
  const stops = [[46, 20, 84], [52, 84, 148], [32, 146, 140], [112, 200, 96], [250, 232, 84]];
  const at = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const step = Math.min(Math.floor(at), stops.length - 2);
  return `rgb(${stops[step].map((low, i) => Math.round(low + (at - step) * (stops[step + 1][i] - low)))})`;
}

// Draws one measure of a plane, in bands of colour. `value` takes a place and `format` a value.
// Bands are narrowest at the good end, where the checkpoints differ.
function drawMap(svg, plane, { value, format, higherIsBetter }) {
  const [width, height, left, right, top, bottom, bands, cells] = [360, 356, 34, 354, 6, 286, 14, 160];
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const { grid, checkpoints, resolution } = plane;
  const x = scale(grid[0].x, grid.at(-1).x, left, right);
  const y = scale(grid[0].y, grid.at(-1).y, bottom, top);
  const values = grid.map(value);
  const range = [Math.min(...values), Math.max(...values)];
  const [best, worst] = higherIsBetter ? range.reverse() : range;
  const bandOf = (found) => Math.min(bands - 1, Math.floor(bands * Math.sqrt(Math.abs((found - best) / (worst - best)) || 0)));
  const fill = (band) => heat(1 - band / (bands - 1));

  // Interpolates the value at a cell's centre bilinearly.
  const valueAt = (column, row) => {
    const [u, v] = [column, row].map((cell) => ((cell + 0.5) / cells) * (resolution - 1));
    const along = (line) => {
      const first = line * resolution + Math.floor(u);
      return scale(0, 1, values[first], values[first + 1])(u % 1);
    };
    return scale(0, 1, along(Math.floor(v)), along(Math.floor(v) + 1))(v % 1);
  };
  const outlines = Array(bands).fill("");
  for (let row = 0; row < cells; row++) {
    const found = Array.from({ length: cells }, (_, column) => bandOf(valueAt(column, row)));
    for (let start = 0, end = 1; end <= cells; end++) {
      if (found[end] === found[start]) continue;
      outlines[found[start]] += `M${start},${row}H${end}v1H${start}z`;
      start = end;
    }
  }
  const transform = `translate(${left} ${bottom}) scale(${(right - left) / cells} ${(top - bottom) / cells})`;
  outlines.forEach((d, band) => add(svg, "path", { d, transform, fill: fill(band), "shape-rendering": "crispEdges" }));

  const within = (axis) => ticksAround(grid[0][axis], grid.at(-1)[axis], 6)
    .filter((tick) => tick >= grid[0][axis] && tick <= grid.at(-1)[axis]);
  const short = (tick) => +tick.toPrecision(3);
  for (const tick of within("x")) add(svg, "text", { x: x(tick), y: bottom + 14, "text-anchor": "middle" }, short(tick));
  for (const tick of within("y")) add(svg, "text", { x: left - 5, y: y(tick) + 4, "text-anchor": "end" }, short(tick));
  const keyAt = scale(0, bands, left, right);
  for (let band = 0; band < bands; band++) {
    add(svg, "rect", { x: keyAt(band), y: bottom + 30, width: keyAt(1) - left + 0.5, height: 12, fill: fill(band) });
  }
  for (const [band, anchor] of [[0, "start"], [4, "middle"], [7, "middle"], [10, "middle"], [bands, "end"]]) {
    const edge = best + (worst - best) * (band / bands) ** 2;
    add(svg, "text", { x: keyAt(band), y: bottom + 58, "text-anchor": anchor }, format(edge));
  }

  for (const place of grid) {
    add(add(svg, "circle", { class: "spot", cx: x(place.x), cy: y(place.y), r: 6 }), "title", {}, format(value(place)));
  }
  for (const place of checkpoints.slice(1)) {
    add(svg, "line", { class: "path", x1: x(0), y1: y(0), x2: x(place.x), y2: y(place.y) });
  }
  checkpoints.forEach((place, i) => {
    const corner = add(svg, "g", { class: "corner" });
    add(corner, "circle", { cx: x(place.x), cy: y(place.y), r: 5 });
    // The first two checkpoints lie on one line, so one name goes below it and one above.
    const where = { x: Math.min(Math.max(x(place.x), left + 32), right - 32), y: y(place.y) + (i === 0 ? 21 : -11) };
    where.y = Math.min(Math.max(where.y, top + 14), bottom - 5);
    add(corner, "text", { ...where, "text-anchor": "middle" }, `${place.checkpoint} ${format(value(place))}`);
  });
}
