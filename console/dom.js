// Builds elements. A string always becomes a text node, so no user's text is ever read as markup.

const isShown = (child) => child !== false && child !== null && child !== undefined && child !== "";
const nodesOf = (children) => children.flat(Infinity).filter(isShown);

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isShown(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The server's content security policy forbids the attribute `style`, but not the property.
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length > 0) element.classList.add(...classes);
  element.append(...nodesOf(children));
  return element;
}

// `html("p.note", { id: "x" }, "text", child)`. The attributes are optional. Children may be nested in arrays, and
// those that are false, null or empty are left out.
export const html = (selector, ...children) => build((tag) => document.createElement(tag), selector, children);

export const svg = (selector, ...children) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, children);

// Puts the focus on an element that is no control, so that the tab key goes on from there.
export function focusOn(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

// Replaces the children of `parent`. If one of them had the focus, it passes to the new element with the same id, or
// else to `parent`.
export function redraw(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...nodesOf(children));
  if (focused?.id) document.getElementById(focused.id)?.focus({ preventScroll: true });
  if (focused && !parent.contains(document.activeElement)) focusOn(parent);
  return parent;
}

// Returns a function that redraws `parent` with `draw(...data)`, unless the data are as they were the last time.
// Polling then disturbs neither a selection of text nor a list that has been opened.
export function redrawOnChange(parent, draw) {
  let drawn;
  return (...data) => {
    const key = JSON.stringify(data);
    if (key !== drawn) redraw(parent, draw(...data));
    drawn = key;
  };
}
