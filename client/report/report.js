const byId = (id) => document.getElementById(id);
const { model, update, labels, rows } = JSON.parse(byId("data").textContent);
const points = update.points;
const old = points.length - 1; // Alpha 1 answers exactly as old.
const slider = byId("alpha");
const mostRowsShown = 500;
let tab = "broken";

const percent = (rate) => `${(100 * rate).toFixed(2)}%`;
const interval = ({ low, high }) =>
  `95% interval ${(100 * low).toFixed(1)}–${(100 * high).toFixed(1)}%`;
const write = (id, text) => (byId(id).textContent = text);

// Scores are floats, which JSON shortens.
const abstains = (row, step) => Math.fround(row.scores[step]) < update.min_score;
const isRight = (row, step) => row.answers[step] === row.label && !abstains(row, step);

function flipsAt(step) {
  const flipped = rows.filter((row) => isRight(row, step) !== isRight(row, old));
  return {
    broken: flipped.filter((row) => isRight(row, old)),
    fixed: flipped.filter((row) => !isRight(row, old)),
  };
}

function countPerLabel(flips) {
  const counts = new Map(labels.map(({ label, rows }) => [label, { label, rows, broken: 0, fixed: 0 }]));
  for (const kind of ["broken", "fixed"]) for (const row of flips[kind]) counts.get(row.label)[kind]++;
  return [...counts.values()].filter((count) => count.broken + count.fixed > 0);
}

// One scale for every alpha, so that bars shrink as the slider moves.
const longestBar = points
  .flatMap((_, step) => countPerLabel(flipsAt(step)))
  .reduce((most, count) => Math.max(most, count.broken, count.fixed), 1);

function showFigures(point, step) {
  const gain = 100 * (point.accuracy - point.old_accuracy);
  write("accuracy", percent(point.accuracy));
  write("accuracy-note", `${point.correct} of ${point.rows}, ${gain < 0 ? "" : "+"}${gain.toFixed(2)} points on old\n${interval(point.accuracy_interval)}`);
  write("nfr", percent(point.negative_flip_rate));
  write("nfr-note", `${point.negative_flips} of ${point.rows} rows\n${interval(point.negative_flip_rate_interval)}`);
  write("fixed", point.positive_flips);
  write("fixed-note", `Old got them wrong\nNew alone fixes ${points[0].positive_flips}`);
  write("broken", point.negative_flips);
  const held = update.pins.filter((pin) => pin.held[step]).length;
  const pins = update.pins.length ? `; ${held} of ${update.pins.length} pins held` : "";
  write("broken-note", `Old got them right${pins}\nNew alone breaks ${points[0].negative_flips}`);
}

function showLabels(flips) {
  const body = byId("labels");
  body.replaceChildren();
  const counts = countPerLabel(flips).sort((a, b) => b.broken - a.broken || b.fixed - a.fixed);
  for (const count of counts) {
    const line = add(body, "tr");
    add(line, "td", { title: count.label }, count.label);
    add(line, "td", { class: "number" }, count.rows);
    for (const kind of ["broken", "fixed"]) {
      const cell = add(line, "td", { class: kind });
      if (count[kind] === 0) continue;
      add(cell, "span", { class: "bar" }).style.width = `${(70 * count[kind]) / longestBar}%`;
      if (kind === "broken") cell.prepend(`${count[kind]} `);
      else cell.append(` ${count[kind]}`);
    }
  }
}

function showRows(flips, step) {
  for (const kind of ["broken", "fixed"]) {
    write(`show-${kind}`, `${flips[kind].length} ${kind}`);
    byId(`show-${kind}`).setAttribute("aria-pressed", kind === tab);
  }
  const list = byId("rows");
  list.replaceChildren();
  for (const row of flips[tab].slice(0, mostRowsShown)) {
    const item = add(list, "li", { title: row.id });
    add(item, "div", { class: "text", dir: "auto" }, row.text);
    const answers = add(item, "p");
    for (const [at, before] of [[old, "was "], [step, " → now "]]) {
      answers.append(before);
      add(answers, "bdi", { class: isRight(row, at) ? "fixed" : "broken" }, row.answers[at]);
      answers.append(` ${row.scores[at].toFixed(2)}${abstains(row, at) ? " (abstains)" : ""}`);
    }
  }
  const more = flips[tab].length - mostRowsShown;
  if (more > 0) add(add(list, "li"), "p", {}, `And ${more} more.`);
  if (flips[tab].length === 0) add(add(list, "li"), "p", {}, `No row is ${tab} at this alpha.`);
}

function show() {
  const step = Math.round(slider.valueAsNumber * old);
  const point = points[step];
  const flips = flipsAt(step);
  write("alpha-value", point.alpha.toFixed(2));
  write("command", model.update === update.id
    ? `noflip retune ${model.name} --alpha ${point.alpha}`
    : `noflip release ${model.name} --update ${update.id} --alpha ${point.alpha}`);
  showFigures(point, step);
  showLabels(flips);
  showRows(flips, step);
  for (const moveCursor of cursors) moveCursor(step);
}

function pick(alpha) {
  slider.value = alpha;
  show();
}

const marks = [{ name: "proposed", alpha: update.proposed_alpha }];
if (model.update === update.id) marks.push({ name: "live", alpha: model.alpha });
else if (model.release === update.base_release) marks.push({ name: "live", alpha: 1 });
for (const { name, alpha } of marks) {
  add(byId("marks"), "button", { class: name }, `${name} ${alpha}`).onclick = () => pick(alpha);
}

const curve = (rate) => points.map((p) => ({ alpha: p.alpha, value: p[rate], ...p[`${rate}_interval`] }));
const oldAccuracy = { value: points[old].accuracy, name: `old ${percent(points[old].accuracy)}` };
const budget = "max_nfr" in model ? { value: model.max_nfr, name: `budget ${percent(model.max_nfr)}` } : null;
const cursors = [
  drawChart(byId("accuracy-chart"), curve("accuracy"), oldAccuracy, marks, pick),
  drawChart(byId("nfr-chart"), curve("negative_flip_rate"), budget, marks, pick),
];

document.title = write("title", `${model.name}: update ${update.id}`);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
write("origin", [
  `${update.old_checkpoint} (old) blended with ${update.new_checkpoint} (new)`,
  counted(points[0].rows, "dev row"),
  update.added_rows > 0 && counted(update.added_rows, "new train row"),
  update.added_labels.length > 0 && counted(update.added_labels.length, "new label"),
  update.min_score > 0 && `a score below ${update.min_score} counts as wrong`,
  update.create_time?.slice(0, 10),
].filter(Boolean).join(" · "));
write("proposal", `Proposed alpha ${update.proposed_alpha}: ${update.proposal}`);
for (const warning of update.warnings) add(byId("warnings"), "li", {}, `Warning: ${warning}`);
for (const kind of ["broken", "fixed"]) {
  byId(`show-${kind}`).onclick = () => {
    tab = kind;
    show();
  };
}
slider.addEventListener("input", show);
pick(model.update === update.id ? model.alpha : update.proposed_alpha);
