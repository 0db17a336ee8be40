// The first tab of a model: what is live, how well it does, and how it came to be.

import { html, redrawOnChange } from "./dom.js";
import { figuresSection } from "./figures.js";
import { jobsSection } from "./jobs.js";
import { measure, measurementsOf } from "./measurements.js";
import { pinsSection } from "./pins.js";
import { releasesSection } from "./releases.js";
import { statusTiles } from "./status.js";

export function overviewTab(name, actions) {
  const [status, figures, timeline, pinned, jobList] = Array.from({ length: 5 }, () => html("div"));
  const choice = {};
  let model;
  const load = (measurement, options) => measure(model, measurement, options);

  // Each part is given only what it depends on, so that a count of requests or feedback does not redraw it.
  const drawStatus = redrawOnChange(status, statusTiles);
  const drawFigures = redrawOnChange(figures, (measurements) =>
    figuresSection({ model, measurements, load, choice, actions }),
  );
  const drawReleases = redrawOnChange(timeline, (releases) => releasesSection(model, releases, actions));
  const drawPins = redrawOnChange(pinned, (releases, pins) => pinsSection(model, releases, pins, actions));
  const drawJobs = redrawOnChange(jobList, (jobs) => jobsSection(jobs, actions));

  function update(snapshot) {
    const { releases, pins, jobs } = snapshot;
    model = snapshot.model;
    drawStatus({ ...model, kept_texts: 0, feedback_rows: 0 }, releases);
    drawFigures(measurementsOf(snapshot), model.etag, model.fixes, model.overridden_pins);
    drawReleases(releases, model.etag);
    drawPins(releases, pins, model.etag);
    drawJobs(jobs);
  }

  return {
    element: html("div.stack", status, figures, html("div.columns", timeline, html("div.stack", pinned, jobList))),
    update,
  };
}
