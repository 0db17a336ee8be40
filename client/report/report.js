const byId = (id) => document.getElementById(id);
const { model, update, labels, rows, comparison, plane } = JSON.parse(byId("data").textContent);
const points = update?.points ?? [];
const old = points.length - 1; // Alpha 1 answers exactly as old.
const slider = byId("alpha");
const maxRowsShown = 500;
const cursors = [];
let tab = "broken";

const percent = (rate) => `${(100 * rate).toFixed(2)}%`;
const span = ({ low, high }) => `${(100 * low).toFixed(1)}–${(100 * high).toFixed(1)}`;
const interval = (bounds) => `95% interval ${span(bounds)}%`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const rowsOf = (result, point) => counted(point.rows, result.dev_dataset ? "dev row" : "row");
const scoreRule = ({ min_score }) => min_score > 0 && `a score below ${min_score} counts as wrong`;
const write = (id, text) => (byId(id).textContent = text);
const writeFacts = (id, facts) => write(id, facts.filter(Boolean).join(" · "));
const warn = (id, warnings) => warnings.forEach((warning) => add(byId(id), "li", {}, `Warning: ${warning}`));

// Scores are 32-bit floats, and JSON rounds them, so they are converted back before a comparison.
const abstains = (row, step) => Math.fround(row.scores[step]) < update.min_score;
const isRight = (row, step) => row.answers[step] === row.label && !abstains(row, step);

function flipsAt(step) {
  const flipped = rows.filter((row) => isRight(row, step) !== isRight(row, old));
  return {
    broken: flipped.filter((row) => isRight(row, old)),
    fixed: flipped.filter((row) => !isRight(row, old)),
  };
}

// A parser's tree counts as its outermost intent, which is the word after its first bracket.
const mainLabel = (answer) => (model.task === "TASK_PARSE" && /^\[(\S+)/.exec(answer)?.[1]) || answer;

function countPerLabel(flips) {
  const counts = new Map();
  for (const { label: answer, rows } of labels) {
    const label = mainLabel(answer);
    counts.set(label, { label, rows: rows + (counts.get(label)?.rows ?? 0), broken: 0, fixed: 0 });
  }
  for (const kind of ["broken", "fixed"]) for (const row of flips[kind]) counts.get(mainLabel(row.label))[kind]++;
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

function showChanges(step) {
  const parts = ["changed", "unchanged", "trivially_unchanged"]
    .map((name) => [name.replace("_", " "), update.conflicts[name][step]])
    .filter(([, point]) => point)
    .map(([name, point]) => `${point.correct} of ${point.rows} ${name}`);
  byId("changes").hidden = false;
  const given = update.conflicts.by_given_labels?.[step];
  write("changes", [
    update.conflicts.summary,
    unconfirmed().length > 0 && "Nobody has declared that, so it is a proposal until it is confirmed.",
    `Dev rows right at this alpha: ${parts.join(", ")}.`,
    given && `The other figures take the suggested labels as right. By the labels that people gave, this alpha breaks ${counted(given.negative_flips, "row")} (${percent(given.negative_flip_rate)}).`,
  ].filter(Boolean).join(" "));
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
  for (const row of flips[tab].slice(0, maxRowsShown)) {
    const item = add(list, "li", { title: row.id });
    add(item, "div", { class: "text", dir: "auto" }, row.text);
    const answers = add(item, "p");
    for (const [at, before] of [[old, "was "], [step, " → now "]]) {
      answers.append(before);
      add(answers, "bdi", { class: isRight(row, at) ? "fixed" : "broken" }, row.answers[at]);
      answers.append(` ${row.scores[at].toFixed(2)}${abstains(row, at) ? " (abstains)" : ""}`);
    }
  }
  const more = flips[tab].length - maxRowsShown;
  if (more > 0) add(add(list, "li"), "p", {}, `And ${more} more.`);
  if (flips[tab].length === 0) add(add(list, "li"), "p", {}, `No row is ${tab} at this alpha.`);
}

const shellWord = (text) => /^[\w.:/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
const unconfirmed = () => update.released ? [] : (update.conflicts?.changes ?? []).filter((change) => !change.confirmed);

function commandFor(alpha) {
  if (update.stale) return `noflip pair ${model.name} live ${update.new_checkpoint}`;
  if (model.update === update.id) return `noflip retune ${model.name} --alpha ${alpha}`;
  const inBarrier = alpha > update.barrier?.low && alpha < update.barrier?.high;
  const confirm = unconfirmed().map((change) => ` --confirm=${shellWord(change.label)}`).join("");
  return `noflip release ${model.name} --update ${update.id} --alpha ${alpha}${inBarrier ? " --allow barrier" : ""}${confirm}`;
}

function show() {
  const step = Math.round(slider.valueAsNumber * old);
  const point = points[step];
  const flips = flipsAt(step);
  write("alpha-value", point.alpha.toFixed(2));
  write("command-for", update.stale
    ? "This update is stale, since other weights have gone live. To blend its new side with those:"
    : "To serve this blend:");
  write("command", commandFor(point.alpha));
  showFigures(point, step);
  if (update.conflicts) showChanges(step);
  showLabels(flips);
  showRows(flips, step);
  for (const moveCursor of cursors) moveCursor(step);
}

function pick(alpha) {
  slider.value = alpha;
  show();
}

function showUpdate() {
  const marks = [{ name: "proposed", alpha: update.proposed_alpha }];
  if (model.update === update.id) marks.push({ name: "live", alpha: model.alpha });
  else if (model.release === update.base_release) marks.push({ name: "live", alpha: 1 });
  for (const { name, alpha } of marks) {
    add(byId("marks"), "button", { class: name }, `${name} ${alpha}`).onclick = () => pick(alpha);
  }

  const curve = (rate) => points.map((p) => ({ alpha: p.alpha, value: p[rate], ...p[`${rate}_interval`] }));
  const oldAccuracy = { value: points[old].accuracy, name: `old ${percent(points[old].accuracy)}` };
  const budget = "max_nfr" in model ? { value: model.max_nfr, name: `budget ${percent(model.max_nfr)}` } : null;
  cursors.push(
    drawChart(byId("accuracy-chart"), curve("accuracy"), oldAccuracy, marks, update.barrier, pick),
    drawChart(byId("nfr-chart"), curve("negative_flip_rate"), budget, marks, update.barrier, pick),
  );

  document.title = write("title", `${model.name}: update ${update.id}`);
  writeFacts("origin", [
    `${update.old_checkpoint} (old) ${update.blend === "BLEND_KIND_FISHER" ? "Fisher-" : ""}blended with ${update.new_checkpoint} (new)${update.guard ? ", under a guard" : ""}`,
    update.stale && `stale: ${model.release} serves other weights`,
    model.update === update.id && model.dev && !points.some(({ alpha }) => alpha === model.alpha)
      && `live between the slider's steps, at ${model.alpha}: ${percent(model.dev.accuracy)} right, ${model.dev.negative_flips} broken`,
    counted(points[0].rows, "dev row"),
    update.added_rows > 0 && counted(update.added_rows, "new train row"),
    update.added_labels.length > 0 && counted(update.added_labels.length, "new label"),
    scoreRule(update),
    update.create_time?.slice(0, 10),
  ]);
  write("proposal", `Proposed alpha ${update.proposed_alpha}: ${update.proposal}`);
  warn("warnings", update.warnings);
  if (update.barrier) {
    byId("barrier").hidden = false;
    write("barrier", `There is a loss barrier: ${update.barrier.summary}. It is shaded below.`);
  }
  for (const kind of ["broken", "fixed"]) {
    byId(`show-${kind}`).onclick = () => {
      tab = kind;
      show();
    };
  }
  slider.addEventListener("input", show);
  pick(model.update === update.id ? model.alpha : update.proposed_alpha);
}

// Successive hues are far apart, however many lines the chart has.
const colourOf = (index) => {
  const hue = 265 + 137.5 * index;
  return `light-dark(oklch(0.56 0.17 ${hue}), oklch(0.76 0.14 ${hue}))`;
};

// The updates and then the ensembles, in the form that the chart and the table need.
function linesOf({ entries, ensembles }) {
  const duration = (seconds) => seconds >= 120 ? `${(seconds / 60).toFixed(1)} min` : `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const updates = entries.map((entry, index) => {
    const { recipe = { method: "imported" }, training_seconds: seconds } = entry;
    const method = [
      recipe.method,
      "strength" in recipe && `strength ${recipe.strength}`,
      recipe.soup > 1 && `soup of ${recipe.soup}`,
      entry.unlabelled_rows > 0 && "self-trained",
    ].filter(Boolean).join(", ");
    const cells = [method, { BLEND_KIND_FISHER: "Fisher", BLEND_KIND_GUARDED: "guarded" }[entry.blend] ?? "plain", seconds > 0 ? duration(seconds) : ""];
    return { ...entry, id: entry.update, name: entry.update, kind: "blend", colour: colourOf(index), cells };
  });
  return updates.concat(ensembles.map((ensemble) => {
    const alone = ensemble.kind === "KIND_NEW_MODELS";
    const { id, colour } = alone ? { id: "all", colour: "var(--ink)" } : updates.find((u) => u.id === ensemble.updates[0]);
    const method = alone ? `${ensemble.models} new models` : "old with new";
    return { ...ensemble, id, name: `ensemble of ${method} (${id})`, kind: "ensemble", colour, cells: [method, "ensemble", ""] };
  }));
}

function showComparison() {
  const lines = linesOf(comparison);
  const first = lines[0];
  byId("comparison").hidden = false;
  writeFacts("comparison-origin", [
    `${counted(comparison.entries.length, "update")} from ${comparison.old_checkpoint}`,
    rowsOf(comparison, first.points[0]),
    `old ${percent(first.points[0].old_accuracy)}`,
    `target ${percent(comparison.target_accuracy)}`,
    scoreRule(comparison),
  ]);
  write("relative", `broken vs ${first.id}`);
  warn("comparison-warnings", comparison.warnings);
  const drawn = drawTradeoff(byId("tradeoff"), lines, comparison.target_accuracy);
  const pickOut = (index) => drawn.forEach((line, i) => line.classList.toggle("dim", index >= 0 && i !== index));
  lines.forEach(({ id, kind, colour, cells, points, matched }, index) => {
    const point = matched ?? points.reduce((best, next) => (next.correct > best.correct ? next : best));
    const rate = (name) => `${percent(point[name])} (${span(point[`${name}_interval`])})`;
    const base = first.matched?.negative_flips;
    const relative = !matched ? "below target" : base ? `${Math.round((100 * point.negative_flips) / base)}%` : "";
    const row = add(byId("compared"), "tr");
    const head = add(row, "td");
    add(head, "span", { class: `key ${kind} ${points.length === 1 ? "alone" : ""}`, style: `color: ${colour}` });
    head.append(id);
    const figures = [point.alpha?.toFixed(2) ?? "", rate("accuracy"), point.negative_flips, rate("negative_flip_rate"), relative];
    [...cells, ...figures].forEach((cell, i) => add(row, "td", { class: i < 2 ? "" : "number" }, cell));
    row.onmouseenter = () => pickOut(index);
    row.onmouseleave = () => pickOut(-1);
  });
}

function showPlane() {
  const [first, second, third] = plane.checkpoints;
  const distance = (to) => `${to.checkpoint} is ${+Math.hypot(to.x, to.y).toPrecision(3)} from ${first.checkpoint}`;
  byId("plane").hidden = false;
  writeFacts("plane-origin", [distance(second), distance(third), rowsOf(plane, first.point), `${plane.grid.length} places`, scoreRule(plane)]);
  warn("plane-warnings", plane.warnings);
  write("flips-against", `against ${first.checkpoint}`);
  drawMap(byId("loss-map"), plane, { value: (place) => place.loss, format: (loss) => loss.toFixed(2) });
  drawMap(byId("accuracy-map"), plane, { value: (place) => place.point.accuracy, format: shortPercent, higherIsBetter: true });
  drawMap(byId("nfr-map"), plane, { value: (place) => place.point.negative_flip_rate, format: shortPercent });
}

document.title = write("title", model.name);
byId("update").hidden = !update;
if (update) showUpdate();
if (comparison) showComparison();
if (plane) showPlane();
