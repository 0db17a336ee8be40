"use strict";

// Appends an element of the parent's kind, HTML or SVG. Text goes in as text, never as markup.
function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Round values that enclose low and high.
function ticksAround(low, high) {
  const step = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2].find((s) => high - low <= 5 * s);
  const first = Math.floor(low / step + 1e-9);
  const last = Math.max(first + 1, Math.ceil(high / step - 1e-9));
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

// Draws a rate along alpha. `points` have alpha, value, low and high; `level` is a dashed line with
// a value and a name, or null; `marks` have alpha and a name. Returns a function that moves the cursor.
function drawChart(svg, points, level, marks, onPick) {
  const [width, height, left, right, top, bottom] = [520, 220, 42, 510, 22, 196];
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const values = points.flatMap((point) => [point.low, point.high]).concat(level ? level.value : []);
  const ticks = ticksAround(Math.min(...values), Math.max(...values));
  const x = (alpha) => left + alpha * (right - left);
  const y = (value) => bottom - ((value - ticks[0]) / (ticks.at(-1) - ticks[0])) * (bottom - top);
  const across = (value) => ({ x1: left, x2: right, y1: y(value), y2: y(value) });
  const trace = (field) => points.map((point) => `${x(point.alpha)},${y(point[field])}`);

  for (const tick of ticks) {
    add(svg, "line", { class: "grid", ...across(tick) });
    const label = `${+(100 * tick).toFixed(1)}%`;
    add(svg, "text", { x: left - 7, y: y(tick) + 4, "text-anchor": "end" }, label);
  }
  for (const alpha of [0, 0.2, 0.4, 0.6, 0.8, 1]) {
    add(svg, "text", { x: x(alpha), y: height - 6, "text-anchor": "middle" }, alpha);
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
