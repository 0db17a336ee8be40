// Draws one measure of a plane through three checkpoints, in bands of colour.

import { caption, captionWidth, responsiveChart, scale, ticksAround } from "./axes.js";
import { svg } from "./dom.js";

const kBands = 14;
const kCellsAlongSide = 160;

// The best band is the brightest.
function bandColour(band) {
  const stops = [
    [46, 20, 84],
    [52, 84, 148],
    [32, 146, 140],
    [112, 200, 96],
    [250, 232, 84],
  ];
  const at = (1 - band / (kBands - 1)) * (stops.length - 1);
  const step = Math.min(Math.floor(at), stops.length - 2);
  return `rgb(${stops[step].map((low, i) => Math.round(low + (at - step) * (stops[step + 1][i] - low)))})`;
}

// Returns a path for each band, over a square of cells whose values are interpolated bilinearly.
function bandOutlines(values, resolution, bandOf) {
  const valueAt = (column, row) => {
    const [u, v] = [column, row].map((cell) => ((cell + 0.5) / kCellsAlongSide) * (resolution - 1));
    const along = (line) => {
      const first = line * resolution + Math.floor(u);
      return scale(0, 1, values[first], values[first + 1])(u % 1);
    };
    return scale(0, 1, along(Math.floor(v)), along(Math.floor(v) + 1))(v % 1);
  };
  const outlines = Array(kBands).fill("");
  for (let row = 0; row < kCellsAlongSide; row++) {
    const found = Array.from({ length: kCellsAlongSide }, (_, column) => bandOf(valueAt(column, row)));
    for (let start = 0, end = 1; end <= kCellsAlongSide; end++) {
      if (found[end] === found[start]) continue;
      outlines[found[start]] += `M${start},${row}H${end}v1H${start}z`;
      start = end;
    }
  }
  return outlines;
}

// `value` takes a place and `format` a value. Bands are narrowest at the good end, where the checkpoints differ.
export function planeMap(title, { grid, checkpoints, resolution }, { value, format, higherIsBetter }) {
  const values = grid.map(value);
  const range = [Math.min(...values), Math.max(...values)];
  const [best, worst] = higherIsBetter ? range.reverse() : range;
  const bandOf = (found) =>
    Math.min(kBands - 1, Math.floor(kBands * Math.sqrt(Math.abs((found - best) / (worst - best)) || 0)));
  const outlines = bandOutlines(values, resolution, bandOf);
  const within = (axis) =>
    ticksAround(grid[0][axis], grid.at(-1)[axis], 5).filter(
      (tick) => tick >= grid[0][axis] && tick <= grid.at(-1)[axis],
    );
  const [height, left, top, bottom] = [356, 44, 12, 286];

  return responsiveChart(title, height, (width) => {
    const right = width - 16;
    const x = scale(grid[0].x, grid.at(-1).x, left, right);
    const y = scale(grid[0].y, grid.at(-1).y, bottom, top);
    const keyAt = scale(0, kBands, left, right);
    const stretch = [right - left, top - bottom].map((side) => side / kCellsAlongSide);
    const transform = `translate(${left} ${bottom}) scale(${stretch})`;
    return [
      outlines.map((d, band) => [
        svg("path", { d, transform, fill: bandColour(band), "shape-rendering": "crispEdges" }),
        svg("rect", {
          x: keyAt(band),
          y: bottom + 32,
          width: keyAt(1) - left + 0.5,
          height: 12,
          fill: bandColour(band),
        }),
      ]),
      within("x").map((tick) => caption(x(tick), bottom + 22, "middle", +tick.toPrecision(3))),
      within("y").map((tick) => caption(left - 5, y(tick) + 4, "end", +tick.toPrecision(3))),
      [
        [0, "start"],
        [kBands / 2, "middle"],
        [kBands, "end"],
      ].map(([band, anchor]) =>
        caption(keyAt(band), bottom + 60, anchor, format(best + (worst - best) * (band / kBands) ** 2)),
      ),
      grid.map((place) =>
        svg("circle.spot", { cx: x(place.x), cy: y(place.y), r: 6 }, svg("title", format(value(place)))),
      ),
      checkpoints.slice(1).map((place) => svg("line.path", { x1: x(0), y1: y(0), x2: x(place.x), y2: y(place.y) })),
      // A name is on an opaque tag, which hides the lines that end under it.
      checkpoints.map(({ checkpoint, ...place }) => {
        const size = captionWidth(checkpoint) + 4;
        const centre = Math.min(Math.max(x(place.x), left + size / 2), right - size / 2);
        return svg(
          "g.corner",
          svg("rect", { x: centre - size / 2, y: y(place.y) - 9, width: size, height: 18, rx: 9 }),
          caption(centre, y(place.y) + 4, "middle", checkpoint),
        );
      }),
    ];
  });
}
