// Shows the server's explanation of one text, with a button for each remedy.

import { partsOf } from "./answers.js";
import { html } from "./dom.js";
import { counted } from "./format.js";
import { badge, button, card, command, firstOf, labelText, note, table } from "./widgets.js";

const kVerdicts = {
  VERDICT_RIGHT_NOW: ["Right now", "good"],
  VERDICT_FIXABLE_BY_ALPHA: ["Fixable by alpha", "warning"],
  VERDICT_BROKEN_BY_EARLIER_RELEASE: ["Broken by an earlier release", "critical"],
  VERDICT_NEVER_RIGHT: ["Never right", "critical"],
  VERDICT_UNCHANGED: ["Unchanged", "quiet"],
  VERDICT_OUT_OF_SCOPE: ["Out of scope", "warning"],
};

// The remedies that can give the text its label. Each is keyed by the CLI's command for it.
function remediesOf(explanation, row, model, actions) {
  const { verdict, cost, fix, suggested_alpha: alpha, last_right_release: lastRight } = explanation;
  if (verdict === "VERDICT_RIGHT_NOW" || !row.label) return [];
  const isParser = model.task === "TASK_PARSE";
  const labels = partsOf(row.label)?.map(({ label }) => label) ?? [row.label];
  const known = isParser || labels.every((label) => model.labels.includes(label)) || row.label === model.fallback_label;
  const breaks = (rows) => `It would break ${counted(rows, "dev row")}.`;
  return [
    known &&
      !isParser && {
        key: "fix",
        name: "Fix…",
        act: () => actions.fix(row),
        effect: `Gives this text and its rewordings the label. ${fix ? breaks(fix.negative_flips) : ""}`,
      },
    alpha !== undefined && {
      key: "retune",
      name: `Retune to ${alpha}…`,
      act: () => actions.retune(alpha),
      effect: `Moves the dial for every text. ${cost ? breaks(cost.broken_rows) : ""}`,
    },
    known &&
      !explanation.overridden && {
        key: "pins",
        name: "Override…",
        act: () => actions.override(row),
        effect: "Forces the answer to this very text, and to no other.",
      },
    lastRight && {
      key: "rollback",
      name: `Roll back to ${lastRight}…`,
      act: () => actions.rollback(lastRight),
      effect: `Undoes every release since ${lastRight}, the last to get it right.`,
    },
  ].filter(Boolean);
}

const answerCell = (answer, judged, text) => [
  labelText(answer.label, judged && (answer.right ? "fixed" : "broken"), text),
  answer.abstained && " (abstains)",
  answer.right && " ✓",
];

// A line for each range of alpha in which the answer stays the same.
function alongAlpha({ along_alpha: answers, live, label }, text) {
  const same = (a, b) => a?.label === b.label && a.abstained === b.abstained;
  const starts = answers.flatMap((answer, i) => (same(answers[i - 1], answer) ? [] : [i]));
  const rows = starts.map((start, i) => {
    const [from, to] = [answers[start], answers[(starts[i + 1] ?? answers.length) - 1]];
    const range = (field) => [...new Set([from, to].map((answer) => answer[field].toFixed(2)))].join(" to ");
    const isLive = from.alpha <= live.alpha && live.alpha <= to.alpha;
    return [[range("alpha"), " ", isLive && badge("live", "live")], answerCell(from, label, text), range("score")];
  });
  return card("Its answer along alpha", null, table(["alpha", "answer", "#score"], rows));
}

function inEarlierReleases({ earlier_releases: answers, label }, text) {
  const cells = (answer) => [answer.release, answerCell(answer, label, text), answer.score.toFixed(2)];
  return card(
    "Its answer in earlier releases",
    null,
    firstOf(answers, 8, (shown) => table(["release", "answer", "#score"], shown.map(cells))),
  );
}

export function verdictView(explanation, { text, text_pair }, model, actions) {
  const { live, label, next_command: next } = explanation;
  const [title, tone] = kVerdicts[explanation.verdict] ?? ["Explained", "quiet"];
  const advised = next.split(" ")[1];
  const remedies = remediesOf(explanation, { text, text_pair, label }, model, actions).sort(
    (a, b) => (b.key === advised) - (a.key === advised),
  );
  const remedy = ({ key, name, act, effect }) =>
    html(
      "li",
      button(name, act, { id: `remedy-${key}`, class: key === advised && "primary" }),
      html("p", key === advised && html("b", "Advised. "), effect),
    );
  return [
    html(
      "div.card.stack",
      { id: "verdict" },
      html(
        "div.heading",
        html("h3.verdict", { class: tone }, title),
        note("live answer ", answerCell(live, label, text), ` ${live.score.toFixed(2)}`),
      ),
      html("p", explanation.summary.replace(new RegExp(`^${title}: `), "")),
      explanation.verdict === "VERDICT_RIGHT_NOW" &&
        note("If callers still complain, check the exact text, and the release that their reply named."),
      remedies.length > 0 && html("ul.remedies", remedies.map(remedy)),
      next && advised !== "explain" && note("From a shell: ", command(next)),
    ),
    html(
      "div.columns",
      explanation.along_alpha.length > 0 && alongAlpha(explanation, text),
      explanation.earlier_releases.length > 0 && inEarlierReleases(explanation, text),
    ),
  ];
}
