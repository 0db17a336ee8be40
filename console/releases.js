// A model's releases as a timeline, with what each one fixed and broke.

import { html } from "./dom.js";
import { counted, number, percent, sentence, served, shortPercent } from "./format.js";
import { runningCanary } from "./problems.js";
import { badge, byline, firstOf, linkButton, note, section } from "./widgets.js";

export function releaseTitle(release) {
  switch (release.kind) {
    case "KIND_FIRST":
      return `First release of ${served(release)}`;
    case "KIND_RETUNE":
      return `Retuned ${release.update} to alpha ${release.alpha}`;
    case "KIND_ROLLBACK":
      return `Rolled back to ${release.restores}`;
    case "KIND_FIX":
      return release.fixed_pins.length > 0 ? `Fixed ${counted(release.fixed_pins.length, "text")}` : "Made a fix";
    case "KIND_CANARY":
      return `Canary of ${served(release)} for ${shortPercent(release.share)}`;
    default:
      return `Released ${served(release)}`;
  }
}

// A release's dev figures against the one before it, if the two were measured on the same rows.
export function againstPrevious(release) {
  // A checkpoint's own dev figures are against the release before it.
  const own = release.kind === "KIND_RELEASE" && !release.update;
  return release.against_previous ?? (own ? release.dev : undefined);
}

function releaseFigures(release) {
  const flips = againstPrevious(release);
  const pins = (ids, tone) => ids.length > 0 && html("span", { class: tone }, `${counted(ids.length, "pin")} ${tone}`);
  return html(
    "p.figures",
    release.dev?.rows > 0 &&
      html("span", `${percent(release.dev.accuracy)} of ${counted(release.dev.rows, "dev row")}`),
    flips && [
      html("span", { class: flips.positive_flips > 0 && "fixed" }, `${number(flips.positive_flips)} fixed`),
      html("span", { class: flips.negative_flips > 0 && "broken" }, `${number(flips.negative_flips)} broken`),
      html("span.quiet", `against ${release.previous}`),
    ],
    !flips && release.previous && html("span.quiet", `not measured against ${release.previous}`),
    release.kind !== "KIND_FIX" && pins(release.fixed_pins, "fixed"),
    pins(release.broken_pins, "broken"),
  );
}

function releaseItem(release, model, actions) {
  const { id, kind, pruned, create_time, caller, reason, end_reason } = release;
  const state = id === model.release ? "live" : id === runningCanary(model)?.release ? "canary" : "";
  const canRestore = actions && !state && !pruned && kind !== "KIND_CANARY";
  return html(
    "li",
    { class: state },
    html("span.id", id),
    html(
      "div",
      html(
        "div.heading",
        html("h3", releaseTitle(release), " ", state && badge(state, state), pruned && badge("no longer kept")),
        canRestore && linkButton(`Roll back to ${id}`, () => actions.rollback(id), { id: `rollback-${id}` }),
      ),
      reason && kind !== "KIND_FIRST" && html("q", { dir: "auto" }, reason),
      releaseFigures(release),
      note(byline({ create_time, caller })),
      kind === "KIND_ROLLBACK" && note(`It serves ${served(release)}.`),
      end_reason && note(`Ended: ${sentence(end_reason)}`),
      release.warnings.map((warning) => html("p.note.caution", sentence(warning))),
    ),
  );
}

export const releasesSection = (model, releases, actions) =>
  section(
    "releases",
    "Releases",
    null,
    html(
      "div.card",
      firstOf(releases, 8, (shown) =>
        html(
          "ol.timeline",
          shown.map((one) => releaseItem(one, model, actions)),
        ),
      ),
    ),
  );
