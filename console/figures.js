// Lets the reader choose what to measure and on which rows, and shows the result.

import { html, redraw } from "./dom.js";
import { evaluationView } from "./evaluation.js";
import { counted, sentence } from "./format.js";
import { jobProgress } from "./jobs.js";
import { runningCanary } from "./problems.js";
import { time } from "./time.js";
import { dropdown, linkButton, note, notice, section } from "./widgets.js";

function subjectName(id, model) {
  if (id === model.release) return `${id}, the live release`;
  if (id === runningCanary(model)?.release) return `${id}, the canary`;
  return `${id.startsWith("u") ? "update" : "checkpoint"} ${id}`;
}

function caveats({ baseline, alpha }, { subject, rows }, model) {
  const isLive = subject === model.release;
  const which = !isLive ? "live release" : baseline === "r1" ? "first release" : "oldest release that is kept";
  const overrides = isLive ? model.overridden_pins : 0;
  return [
    baseline !== subject && `Flips are counted against ${baseline}, the ${which}. `,
    subject.startsWith("u") && `It is measured at alpha ${alpha}. `,
    overrides > 0 && `The figures include fixes, but leave out ${counted(overrides, "override")}. `,
    rows === "feedback" && "Complaints in the feedback make it look worse than traffic. ",
  ];
}

// A measurement has a `subject`, which is the id of a release, an update or a checkpoint, and `rows` with their
// `rows_name`. `load(measurement, { again, onProgress })` resolves to its finished job. `choice` keeps what the reader
// chose, so that it outlasts the section.
export function figuresSection({ model, measurements, load, choice, actions }) {
  const [controls, result] = [html("div.buttons"), html("div.stack")];
  let latest;

  async function show(measurement, again) {
    const attempt = (latest = {});
    const status = html("div.card.waiting", { role: "status" }, "Measuring…");
    const onProgress = (job) => (status.textContent = `Measuring in job ${job.id}: ${jobProgress(job)}`);
    redraw(result, status);
    const job = await load(measurement, { again, onProgress }).catch((error) => ({ error }));
    if (attempt !== latest) return;
    const retry = actions && linkButton("Measure again", () => show(measurement, true));
    if (!job.evaluation) {
      const cause = job.error?.message || "its job was cancelled";
      return redraw(result, notice("warning", html("b", "Not measured. "), sentence(cause), " ", retry));
    }
    const withoutTexts = !actions && measurement.rows === "feedback";
    // A complaint is always about the live release, so only its rows lead to one.
    redraw(
      result,
      evaluationView(job.evaluation, {
        choice,
        withoutTexts,
        actions: measurement.subject === model.release && actions,
      }),
      note(caveats(job.evaluation, measurement, model), retry && ["Measured ", time(job.end_time), ". ", retry]),
    );
  }

  function choose(change) {
    Object.assign(choice, change);
    const subjects = [...new Set(measurements.map(({ subject }) => subject))];
    const subject = subjects.includes(choice.subject) ? choice.subject : subjects[0];
    const offered = measurements.filter((one) => one.subject === subject);
    const chosen = offered.find(({ rows }) => rows === choice.rows) ?? offered[0];
    // The first subject is not remembered by its id, so that the choice follows the live release.
    const onSubject = (id) => choose({ subject: id === subjects[0] ? undefined : id });
    redraw(
      controls,
      dropdown(
        "figure-subject",
        "of",
        subjects.map((id) => [id, subjectName(id, model)]),
        subject,
        onSubject,
      ),
      dropdown(
        "figure-source",
        "on",
        offered.map((one) => [one.rows, one.rows_name]),
        chosen.rows,
        (rows) => choose({ rows }),
      ),
    );
    show(chosen, false);
  }

  if (measurements.length > 0) {
    choose({});
  } else {
    const noRows = `It has no labelled rows. Give some with ${actions ? "noflip datasets add" : "--data"}.`;
    redraw(
      result,
      html("div.card", note(model.problem ? "Nothing is measured while the model cannot answer." : noRows)),
    );
  }
  return section("figures", "Accuracy and flips", controls, result);
}
