// Lists what a model's page can measure, and runs the jobs that do it.

import { call, get, newRequestId } from "./api.js";
import { counted } from "./format.js";
import { runningCanary } from "./problems.js";
import { tabStore } from "./storage.js";

const kFirstPollMs = 150;
const kMaxPollMs = 2000;

// Resolves to the job once it is done. The job goes on in the server if the connection is lost, so this waits on.
export async function awaitJob(job, onProgress) {
  for (let wait = kFirstPollMs; !job.done; wait = Math.min(1.5 * wait, kMaxPollMs)) {
    onProgress(job);
    await new Promise((resolve) => setTimeout(resolve, wait));
    job = await get(`jobs/${job.id}`).catch((error) =>
      error.isInDoubt || error.code === 429 ? job : Promise.reject(error),
    );
  }
  return job;
}

// The live release is counted against the first that is kept, and anything else against the live one.
export function measurementsOf({ model, releases, checkpoints, datasets }) {
  const live = releases.find(({ id }) => id === model.release);
  if (model.problem || !live) return [];
  const first = releases.findLast(({ pruned, kind }) => !pruned && kind !== "KIND_CANARY") ?? live;
  const canary = releases.find(({ id }) => id === runningCanary(model)?.release);
  const subjects = [
    { id: live.id, kind: "release", dev: live.dev_dataset, baseline: first.id },
    canary && { id: canary.id, kind: "release", dev: canary.dev_dataset },
    model.pending_update && { id: model.pending_update, kind: "update" }, // The dial shows its dev rows.
    ...checkpoints
      .filter(({ pruned }) => !pruned)
      .map(({ id, dev_dataset }) => ({ id, kind: "checkpoint", dev: dev_dataset || live.dev_dataset })),
  ].filter(Boolean);
  const labelled = datasets.filter(
    ({ derived, rows, labelled_rows }) => !derived && rows > 0 && labelled_rows === rows,
  );
  return subjects.flatMap(({ id, kind, dev, baseline = live.id }) =>
    [
      dev && ["dev", "dev rows", { dataset: dev }],
      model.feedback_rows > 0 && ["feedback", "feedback", { collected: "COLLECTED_FEEDBACK" }],
      ...labelled.map((one) => [
        one.id,
        `${one.id}: ${one.description || counted(one.rows, "row")}`,
        { dataset: one.id },
      ]),
    ]
      .filter(Boolean)
      .map(([rows, rows_name, source]) => ({
        subject: id,
        rows,
        rows_name,
        request: { [kind]: id, baseline, data: [source] },
      })),
  );
}

// Resolves to a measurement's finished job. Its request id is made of what the result depends on, so a reload, or a
// second person on call, gets the same job back. With `again`, it starts a new one.
export async function measure(model, { subject, rows, request }, { again, onProgress }) {
  // A new label for a text does not change the count of feedback, so its figures are reused only within the hour.
  const source =
    rows === "feedback" ? `${model.feedback_rows}.${Math.floor(Date.now() / 3_600_000)}` : request.data[0].dataset;
  const key = ["console", model.etag, model.fixes, subject, request.baseline, source].join("/");
  if (again) tabStore.set(key, `${key}/${newRequestId()}`);
  try {
    return await awaitJob(
      await call(model.name, "evaluate", { ...request, request_id: tabStore.get(key) ?? key }),
      onProgress,
    );
  } catch (error) {
    // The server keeps a request id for longer than it keeps the job.
    if (error.code === 404 && !again) return measure(model, { subject, rows, request }, { again: true, onProgress });
    throw error;
  }
}
