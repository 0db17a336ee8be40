// The small parts that every page is made of.

import { answerWords } from "./answers.js";
import { focusOn, html, redraw } from "./dom.js";
import { number, sentence } from "./format.js";
import { time } from "./time.js";

// A text or a label that a user wrote. It is isolated, so that one written right to left cannot reorder its line.
const userText = (text) => html("div.text", { dir: "auto" }, text);
export const rowText = ({ text, text_pair }) =>
  text_pair ? html("div", userText(text), userText(text_pair)) : userText(text);

// A label that has to be wrapped is wrapped after an underscore, a dot or a slash. Entities show their words of
// `text`.
export function labelText(label, tone = "", text = "") {
  const parts = answerWords(label, text).split(/(?<=[_./])/).map((part, i) => [i > 0 && html("wbr"), part]);
  return html("bdi.label", { class: tone }, parts);
}

export const note = (...children) => html("p.note", ...children);
export const badge = (text, tone = "") => html("span.badge", { class: tone }, text);
export const button = (text, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, text);
export const linkButton = (text, onclick, attributes = {}) => button(text, onclick, { class: "link", ...attributes });
export const command = (line) => html("code.command", line);

// When something was made, by whom and why.
export const byline = ({ create_time, caller, reason }) => [
  time(create_time),
  caller && [" by ", html("bdi", caller)],
  reason && [": ", html("q", { dir: "auto" }, reason)],
];

// `tone` is "critical", "warning" or "good".
export const notice = (tone, ...children) => html("div.notice", { class: tone }, html("div", ...children));
export const warningList = (warnings) => warnings.map((warning) => notice("warning", sentence(warning)));

export const card = (title, aside, ...children) =>
  html("div.card", html("div.heading", html("h3", title), aside), ...children);

export const section = (id, title, aside, ...children) =>
  html(
    "section",
    { id, "aria-labelledby": `${id}-title` },
    html("div.heading", html("h2", { id: `${id}-title` }, title), aside),
    ...children,
  );

export const tile = (title, value, tone, ...lines) =>
  html(
    "div.card.tile",
    html("h3", title),
    html("b", { class: tone }, value),
    lines.map((line) => line && note(line)),
  );

// `options` are pairs of a value and its name.
export function dropdown(id, title, options, chosen, onChoose) {
  const items = options.map(([value, name]) => html("option", { value, selected: value === chosen }, name));
  const select = html("select", { id, onchange: () => onChoose(select.value) }, items);
  return html("label.dropdown", html("span", title), select);
}

// A heading that starts with "#" is that of a column of numbers.
export function table(headings, rows) {
  const align = (column) => headings[column].startsWith("#") && "number";
  const head = headings.map((text, i) => html("th", { scope: "col", class: align(i) }, text.replace(/^#/, "")));
  const body = rows.map((cells) =>
    html(
      "tr",
      cells.map((cell, i) => html("td", { class: align(i) }, cell)),
    ),
  );
  return html("table", html("thead", html("tr", head)), html("tbody", body));
}

const kItemsAddedByShowMore = 50;

// Shows `draw` of the first `limit` items, with a button for more. `draw` returns a list or a table.
export function firstOf(items, limit, draw) {
  const parent = html("div");
  const show = (count) => {
    const left = items.length - count;
    const more = () => {
      show(count + kItemsAddedByShowMore);
      focusOn(parent.querySelectorAll("li, tbody tr")[count]);
    };
    const text = left > kItemsAddedByShowMore ? `Show more (${number(left)} left)` : `Show ${left} more`;
    return redraw(parent, draw(items.slice(0, count)), left > 0 && button(text, more, { class: "link more" }));
  };
  return show(limit);
}

// A card that shows one of `panels`, each with a key, a name and a function `draw`. The key of the chosen one is kept
// in `choice[id]`, so that it outlasts the card. Until then, it shows the first that is not marked `isEmpty`.
export function switchCard(id, title, panels, choice) {
  const parent = html("div", { id });
  const show = () => {
    const chosen = panels.find(({ key }) => key === choice[id]) ?? panels.find(({ isEmpty }) => !isEmpty) ?? panels[0];
    const buttons = panels.map(({ key, name }) => {
      const choose = () => {
        choice[id] = key;
        show();
      };
      return button(name, choose, { id: `${id}-${key}`, class: key, "aria-pressed": `${key === chosen.key}` });
    });
    return redraw(parent, card(title, panels.length > 1 && html("div.switch", buttons), chosen.draw()));
  };
  return show();
}
