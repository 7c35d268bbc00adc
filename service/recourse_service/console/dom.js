// Builds elements. Strings become text nodes, so no data is ever read as markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Make an element from a name such as `p.hint`. */
export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = build(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace an element's children, passing over those that are false or null. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

let lastId = 0;
export const newId = () => `id-${++lastId}`;

export function focus(element, options) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus(options);
}

/** Tell a screen reader of something that happened without moving the focus. */
export function announce(text) {
  fill(document.getElementById("announcer"), h("p", null, text));
}
