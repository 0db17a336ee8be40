// What the charts share: scales, ticks, the placing of captions, and drawing at the width of the screen.

import { html, redraw, svg } from "./dom.js";

// Round values that enclose low and high, about `count` steps apart.
export function ticksAround(low, high, count = 5) {
  const least = Math.max(0.001, (high - low) / count);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least * (1 - 1e-9));
  const first = Math.floor(low / step + 1e-9);
  const last = Math.max(first + 1, Math.ceil(high / step - 1e-9));
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

// The linear map that takes `from` and `to` to `start` and `end`.
export const scale = (from, to, start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);

// Enough room for a bold caption at the charts' 12 pixels, even in a wide font.
export const captionWidth = (text) => 8 * text.length + 6;

export const caption = (x, y, anchor, text, attributes = {}) =>
  svg("text", { x, y, "text-anchor": anchor, ...attributes }, text);

// Takes captions with a wanted centre `at` and a `size` along one axis. Returns them in order, moved so that they
// neither overlap nor leave the range from `start` to `end`.
export function spreadApart(captions, start, end) {
  const placed = captions.map((one) => ({ ...one })).sort((a, b) => a.at - b.at);
  let edge = start;
  for (const one of placed) {
    one.at = Math.max(one.at, edge + one.size / 2);
    edge = one.at + one.size / 2;
  }
  edge = end;
  for (const one of placed.toReversed()) {
    one.at = Math.min(one.at, edge - one.size / 2);
    edge = one.at - one.size / 2;
  }
  return placed;
}

// A chart that is drawn again whenever its width changes. It is never scaled, so its captions stay legible on a phone.
export function responsiveChart(title, height, draw) {
  const frame = html("div.chart", { style: { height: `${height}px` } });
  let drawnWidth = 0;
  new ResizeObserver(([{ contentRect }]) => {
    const width = Math.floor(contentRect.width);
    if (width === 0 || width === drawnWidth) return;
    drawnWidth = width;
    redraw(frame, svg("svg", { width, height, role: "img", "aria-label": title }, draw(width)));
  }).observe(frame);
  return frame;
}
