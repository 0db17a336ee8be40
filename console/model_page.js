// A model's page: its heading and problems, over one of its tabs.

import { modelActions } from "./actions.js";
import { complaintTab } from "./complaint_tab.js";
import { dialTab } from "./dial_tab.js";
import { focusOn, html, redraw, redrawOnChange } from "./dom.js";
import { sentence } from "./format.js";
import { jobTab } from "./job_tab.js";
import { overviewTab } from "./overview_tab.js";
import { problemsOf, runningCanary } from "./problems.js";
import { reviewTab } from "./review_tab.js";
import { snapshotReader } from "./snapshot.js";
import { modelHeading, problemNotices } from "./status.js";
import { button, note, notice } from "./widgets.js";

// Each takes the model's name and its actions. It returns an `element`, an `update` that takes a snapshot and the rest
// of the address, and perhaps an `enter` for when it has been opened.
const kTabs = { overview: overviewTab, dial: dialTab, complaint: complaintTab, review: reviewTab, jobs: jobTab };
const kTabTitles = { overview: "Overview", dial: "Dial", complaint: "Complaint", review: "Review" };

function rollbackButtons(model, live, actions) {
  const [canary, target] = [runningCanary(model), live?.rollback_target];
  return [
    canary && button("End the canary…", () => actions.endCanary(canary), { id: "end-canary" }),
    target && button(`Roll back to ${target}…`, () => actions.rollback(target), { id: "rollback" }),
  ];
}

// `refreshNow` has the console refresh this page at once.
export function modelPage(name, refreshNow) {
  const [head, nav, body] = [
    html("div.stack", note("Loading…")),
    html("nav.tabs", { "aria-label": name }),
    html("div"),
  ];
  const read = snapshotReader(name);
  // A tab lives as long as the page, so that what was typed in it outlasts a look at another.
  const tabs = new Map();
  const tab = (key) => tabs.get(key) ?? tabs.set(key, kTabs[key](name, actions)).get(key);
  let snapshot, current, argument, latestRead;
  let changed = false;

  const actions = modelActions(name, {
    onChange: () => {
      changed = true;
      return refreshNow();
    },
    openComplaint: (row) => {
      tab("complaint").fill(row);
      open("complaint");
    },
    goTo: (part) => {
      open(part === "pins" ? "overview" : part);
      const target = document.getElementById(part) ?? body;
      target.scrollIntoView({ block: "nearest" });
      focusOn(target);
    },
  });

  const drawHead = redrawOnChange(head, (model, live, missing) =>
    missing
      ? [html("h1", name), notice("critical", sentence(missing))]
      : [
          modelHeading(model, live ? [live] : [], rollbackButtons(model, live, actions)),
          problemNotices(model, actions),
        ],
  );

  function draw() {
    const { model, releases } = snapshot;
    const { element, update, enter } = tab(current);
    document.title = `${problemsOf(model).length > 0 ? "(!) " : ""}${name} · noflip`;
    // The counts change with every request, and the heading does not show them.
    drawHead(
      { ...model, kept_texts: 0, feedback_rows: 0 },
      releases.find(({ id }) => id === model.release),
    );
    update(snapshot, argument);
    if (body.firstChild === element) return;
    redraw(body, element);
    enter?.();
  }

  function show(key, id) {
    [current, argument] = [Object.hasOwn(kTabs, key) ? key : "overview", id];
    redraw(
      nav,
      Object.entries(kTabTitles).map(([one, title]) =>
        html(
          "a",
          { id: `tab-${one}`, href: `#/models/${name}/${one}`, "aria-current": one === current && "page" },
          title,
        ),
      ),
    );
    if (snapshot) draw();
  }

  function open(key) {
    location.hash = `#/models/${name}/${key}`;
    show(key);
  }

  async function refresh() {
    const [attempt, force] = [(latestRead = {}), changed];
    changed = false;
    try {
      const latest = await read(force);
      if (attempt !== latestRead) return;
      snapshot = latest;
      nav.hidden = body.hidden = false;
      if (head.isConnected) draw();
    } catch (error) {
      if (error.code !== 404) throw error;
      nav.hidden = body.hidden = true;
      drawHead(undefined, undefined, error.message);
    }
  }

  return { element: html("div.stack", head, nav, body), show, refresh };
}
