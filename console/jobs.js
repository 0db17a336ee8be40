// A model's latest jobs.

import { html } from "./dom.js";
import { duration, enumWords, joinFacts, sentence } from "./format.js";
import { badge, byline, firstOf, linkButton, note, section } from "./widgets.js";

// The console and reports start the request ids of their own measurements like this.
const isPagesOwn = (job) => job.kind === "KIND_EVALUATE" && /^(console|report)\//.test(job.request_id);

export function jobProgress({ state, progress }) {
  if (state !== "STATE_RUNNING" || !progress?.stage) return enumWords(state);
  const left = "seconds_left" in progress && `${duration(progress.seconds_left)} left`;
  return joinFacts(`${progress.stage} ${Math.round(100 * progress.fraction)}%`, left);
}

function jobItem(job, actions) {
  const tone = { STATE_FAILED: "critical", STATE_RUNNING: "canary" }[job.state];
  const canShow = job.state === "STATE_SUCCEEDED" && ["KIND_EVALUATE", "KIND_COMPARE", "KIND_PLANE"].includes(job.kind);
  const control = (verb, act) =>
    linkButton(verb, () => act(job), { id: `job-${job.id}`, "aria-label": `${verb} ${job.id}` });
  return html(
    "li",
    html(
      "div.heading",
      html("div", html("span.id", job.id), " ", html("b", enumWords(job.kind)), " ", badge(jobProgress(job), tone)),
      actions && (job.done ? canShow && control("Show", actions.showJob) : control("Cancel", actions.cancelJob)),
    ),
    job.state === "STATE_FAILED" && job.error && html("p.broken", sentence(job.error.message)),
    note(byline(job)),
  );
}

export function jobsSection(jobs, actions) {
  const listed = jobs.filter((job) => !(isPagesOwn(job) && job.done)).sort((a, b) => a.done - b.done);
  return section(
    "jobs",
    "Jobs",
    null,
    html(
      "div.card",
      listed.length === 0
        ? note("There are no recent jobs.")
        : firstOf(listed, 4, (shown) =>
            html(
              "ul.rows",
              shown.map((job) => jobItem(job, actions)),
            ),
          ),
    ),
  );
}
