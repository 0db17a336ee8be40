// A field for choosing a label from the keyboard: type a part of it, move with the arrows, and press Enter.

import { html, redraw } from "./dom.js";
import { labelText } from "./widgets.js";

// The labels that contain every word typed. An exact match comes first, and then those that start with the text.
function matchingLabels(labels, typed) {
  const query = typed.toLowerCase();
  const rank = (label) => (label === typed ? 0 : label.toLowerCase().startsWith(query) ? 1 : 2);
  return labels
    .filter((label) => query.split(/\s+/).every((word) => label.toLowerCase().includes(word)))
    .sort((a, b) => rank(a) - rank(b));
}

// `onStep` is called with -1 or 1 for the left or right arrow in an empty field.
export function labelPicker({ onPick, onStep }) {
  const list = html("ul.options", { id: "label-options", role: "listbox", "aria-label": "Labels", tabindex: -1 });
  const input = html("input", {
    id: "review-label",
    role: "combobox",
    "aria-expanded": "true",
    "aria-controls": "label-options",
    "aria-autocomplete": "list",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    oninput: filter,
    onkeydown,
  });
  let offer, options, active;

  function highlight(index) {
    active = index;
    [...list.children].forEach((option, i) => option.setAttribute("aria-selected", i === active));
    const option = list.children[active];
    if (!option) return input.removeAttribute("aria-activedescendant");
    input.setAttribute("aria-activedescendant", option.id);
    list.scrollTop = Math.min(
      option.offsetTop,
      Math.max(list.scrollTop, option.offsetTop + option.offsetHeight - list.clientHeight),
    );
  }

  function filter() {
    const typed = input.value.trim();
    const known = matchingLabels([...new Set([...offer.hints.keys(), ...offer.labels])], typed);
    const isNew = typed !== "" && !known.includes(typed);
    options = !isNew ? known : offer.isTyped ? [typed, ...known] : [...known, typed];
    const hint = (label) =>
      isNew && label === typed ? (offer.isTyped ? "as typed" : "a new label") : offer.hints.get(label);
    redraw(
      list,
      options.map((label, i) =>
        html(
          "li",
          { id: `label-option-${i}`, role: "option", onclick: () => onPick(label) },
          labelText(label, "", offer.text),
          html("span.note", hint(label)),
        ),
      ),
    );
    list.scrollTop = 0;
    // A new label has to be chosen on purpose, so that a slip of the finger does not make one.
    highlight(typed === "" ? options.indexOf(offer.preselected) : known.length > 0 || offer.isTyped ? 0 : -1);
  }

  function onkeydown(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    const isEmpty = input.value === "";
    const act = {
      ArrowDown: () => highlight(Math.min(active + 1, options.length - 1)),
      ArrowUp: () => highlight(Math.max(active - 1, 0)),
      // A key that is held down must not label texts that nobody has read.
      Enter: () => !event.repeat && active >= 0 && onPick(options[active]),
      Escape: () => show(offer),
      ArrowLeft: isEmpty && (() => onStep(-1)),
      ArrowRight: isEmpty && (() => onStep(1)),
    }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  }

  // `hints` maps the labels that come first to a word about each. With `isTyped`, what is typed is the answer itself.
  function show({ labels, hints, preselected, isTyped, text }) {
    offer = { labels, hints, preselected, isTyped, text };
    input.value = (isTyped && preselected) || "";
    filter();
  }

  return {
    element: html("div", html("label.field", "Right label", input), list),
    show,
    focus: () => input.focus({ preventScroll: true }),
  };
}
