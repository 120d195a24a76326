// Making elements. Users' names only ever become text nodes.

// As exdet draws them, so that a class keeps its colour when the model is watched; then more.
const HUES = ["#3cdc50", "#28aaff", "#ffaa28", "#f06edc", "#f0e63c", "#46e6e6", "#ff7a6b", "#b79cff", "#c8f08c", "#ffc2d4"];

export const $ = (selector) => document.querySelector(selector);
export const hue = (index) => HUES[Math.max(index, 0) % HUES.length];
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : noun.endsWith("x") ? "es" : "s"}`;

export function make(tag, attributes = {}, ...children) {
  const isDrawn = ["svg", "use", "rect"].includes(tag);
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

/** Leaves the same words alone, so that a screen reader does not repeat them and a selection stays. */
export function say(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
}
