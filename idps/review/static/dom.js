// Building elements. Text only ever becomes text nodes, so nothing that a user typed is markup.

export const $ = (selector) => document.querySelector(selector);

const present = (children) => children.flat().filter((child) => child || child === 0);

/** `element("p.note", {title: "…", onclick}, "text", child)`. Empty children are skipped. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") || (value !== false && value != null)) {
      node.setAttribute(name, value);
    }
  }
  node.append(...present(children));
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
}

/** The other items of a list, from the one after `item` round to the one before it. */
export function after(items, item) {
  const at = items.indexOf(item);
  return [...items.slice(at + 1), ...items.slice(0, Math.max(at, 0))];
}

/** An input method for Chinese or Japanese may give full-width digits and letters. */
export const searchable = (text) => text.normalize("NFKC").trim().toLowerCase();

const ICONS = {
  inspect: "M6 3l12 9-5.5 1.2L10 19z",
  retype: "M4 4h8l8 8-8 8-8-8zM8.5 8.5h.01",
  paint: "M20 4L10 14M10 14c-3-2-5 1-5 3 0 1.5-1 2.5-2 3 5 1 9-1 7-6z",
  erase: "M9 20l-5-5L14 5l6 6-9 9zM9 10l6 6M9 20h11",
  artefact: "M12 4a8 8 0 100 16 8 8 0 000-16zM6.5 17.5l11-11",
  ava: "M12 4c5 0 8 3 8 7s-2 9-8 9-8-4-8-8 3-8 8-8zM12 9v6M9 12h6",
  outline: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M11 4h2M11 20h2M4 11v2M20 11v2",
  scale: "M3 16L16 3l5 5L8 21zM7 12l2 2M10 9l2 2M13 6l2 2",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 010 10h-3",
  redo: "M15 5l5 5-5 5M20 10H10a5 5 0 000 10h3",
};

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const icon = (name) => svg("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: ICONS[name] }));
