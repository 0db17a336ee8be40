// Reads the answers of multi-label models and of taggers, whose strings are JSON, and says when one flips.

// Scores are 32-bit floats, and JSON rounds them, so they are converted back before a comparison.
export const abstains = (score, minScore) => Math.fround(score) < minScore;

export const hasParts = ({ task }) => task === "TASK_MULTI_LABEL" || task === "TASK_TAG";

// The labels or entities in an answer, each with a `key` that is equal for equal ones. Other answers give undefined.
export function partsOf(answer) {
  if (!/^\{"(labels|entities)":/.test(answer)) return undefined;
  try {
    const { labels, entities } = JSON.parse(answer);
    return labels?.map((label) => ({ key: label, label })) ??
      entities.map(([start, end, label]) => ({ key: `${start} ${end} ${label}`, label, start, end }));
  } catch {
    return undefined; // Someone has typed it, and the server will say what is wrong.
  }
}

// An answer as a person would write it. An entity shows its words, if `text` has them.
export function answerWords(answer, text = "") {
  const parts = partsOf(answer);
  if (!parts) return answer;
  if (parts.length === 0) return answer.includes("labels") ? "no label" : "no entity";
  const characters = [...text]; // Offsets count code points.
  const where = ({ start, end }) =>
    end <= characters.length ? `“${characters.slice(start, end).join("")}”` : `${start}–${end}`;
  return parts.map((part) => (part.end === undefined ? part.label : `${part.label} ${where(part)}`)).join(", ");
}

// The labels of the parts that a DevRow has right at the step `from`, and not at `to`, as the server counts them.
export function brokenParts(row, from, to, minScore) {
  const truth = partsOf(row.label);
  if (!truth || abstains(row.scores[from], minScore)) return [];
  const given = (step) => (abstains(row.scores[step], minScore) ? [] : (partsOf(row.answers[step]) ?? []));
  const [before, after] = [given(from), given(to)];
  const has = (parts, { key }) => parts.some((part) => part.key === key);
  const lost = truth.filter((part) => has(before, part) && !has(after, part));
  const added = after.filter((part) => part.end === undefined && !has(truth, part) && !has(before, part));
  return [...lost, ...added].map(({ label }) => label);
}
