// Reads all that a model's page shows.

import { get, list, modelPath } from "./api.js";

// The lists can be long, so they are read only when the model or its jobs show a change. A few changes do not show,
// such as a new dataset, and for those the lists are also read at this age.
const kMaxListAgeMs = 30_000;
const kJobsListed = 200;

// Returns a function that resolves to the model with its releases, pins, checkpoints, datasets and jobs. With `force`,
// it reads every list.
export function snapshotReader(name) {
  const path = modelPath(name);
  let cached;
  return async (force) => {
    const [model, { jobs }] = await Promise.all([get(path), get("jobs", { model: name, page_size: kJobsListed })]);
    const { feedback_rows, kept_texts, canary, ...slowlyChanging } = model;
    const key = JSON.stringify([slowlyChanging, jobs.filter((job) => job.done && job.kind !== "KIND_EVALUATE").length]);
    if (!force && cached?.key === key && Date.now() - cached.time < kMaxListAgeMs)
      return { model, jobs, ...cached.lists };
    const [releases, pins, checkpoints, datasets] = await Promise.all([
      ...["releases", "pins", "checkpoints"].map((kind) => list(`${path}/${kind}`, kind)),
      list("datasets", "datasets", { model: name }),
    ]);
    cached = { key, time: Date.now(), lists: { releases, pins, checkpoints, datasets } };
    return { model, jobs, ...cached.lists };
  };
}
