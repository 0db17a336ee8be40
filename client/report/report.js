// Draws the console's page of a model from the data in this file, without the controls that need a server.

import { comparisonSection } from "../../console/comparison.js";
import { flipsAlongAlpha } from "../../console/dev_rows.js";
import { dialSection } from "../../console/dial.js";
import { html, redraw } from "../../console/dom.js";
import { figuresSection } from "../../console/figures.js";
import { jobsSection } from "../../console/jobs.js";
import { pinsSection } from "../../console/pins.js";
import { planeSection } from "../../console/plane.js";
import { releasesSection } from "../../console/releases.js";
import { modelHeading, problemNotices, statusTiles } from "../../console/status.js";
import { time } from "../../console/time.js";

function drawReport({ save_time, model, releases, pins, jobs, measurements, update, rows, labels, comparison, plane }) {
  const sections = [
    figuresSection({ model, measurements, load: async ({ job }) => job, choice: {} }),
    update && dialSection({ model, update, flips: flipsAlongAlpha(model, update, rows, labels), choice: {} }),
    comparison && comparisonSection(comparison),
    plane && planeSection(plane),
    html(
      "div.columns",
      releasesSection(model, releases),
      html("div.stack", pinsSection(model, releases, pins), jobsSection(jobs)),
    ),
  ];
  const links = [
    "Figures",
    update && "Dial",
    comparison && "Comparison",
    plane && "Plane",
    "Releases",
    "Pins",
    "Jobs",
  ].map((name) => name && html("a", { href: `#${name.toLowerCase()}` }, name));
  document.title = `${model.name} · noflip report`;
  redraw(document.getElementById("saved"), "Saved ", time(save_time));
  redraw(
    document.querySelector("main"),
    modelHeading(model, releases),
    problemNotices(model),
    html("nav.tabs", { "aria-label": "Sections" }, links),
    statusTiles(model, releases),
    sections,
  );
}

drawReport(JSON.parse(document.getElementById("data").textContent));
