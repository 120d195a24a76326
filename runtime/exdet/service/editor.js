// Draws a camera's zones, lines and masks over its picture, and writes them as settings. The service is never changed.

const HINTS = {
  none: "Draw a zone to watch, a line to count across or a mask to ignore. Drag any corner to move it.",
  zone: "Mark each corner, then the first again. An object is in the zone when its feet are.",
  mask: "Mark each corner, then the first again. An object whose centre is in the mask is ignored.",
  line: "Mark both ends, on the ground: an object crosses with its feet.",
};
const SNAP_PIXELS = 10; // a corner this near an edge goes onto it, or feet on the edge would be outside

export const element = (id) => document.getElementById(id);
export const percent = (fraction) => `${100 * fraction}%`;
export function make(tag, properties, style = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  made.append(...children);
  return made;
}

const stage = element("stage");
const tools = [...document.querySelectorAll("[data-kind]")];
const drawings = new Map(); // by camera
let drawing = { running: "[]", shapes: [], draft: null, history: [] };
let table = ""; // where the settings go in a file with several cameras

export function edit(camera, shapes, several) {
  const running = JSON.stringify(shapes);
  if (!drawings.has(camera)) drawings.set(camera, { shapes, draft: null, history: [], running });
  const chosen = drawings.get(camera);
  if (chosen === drawing && chosen.running === running) return;
  drawing = chosen;
  table = several ? `[cameras.${key(camera)}]` : "";
  if (drawing.running !== running) {
    // The service was started again with other settings. What was being drawn is one undo away.
    remember();
    Object.assign(drawing, { shapes, running, draft: null });
  }
  render();
}

const remember = () => drawing.history.push(JSON.stringify({ shapes: drawing.shapes, draft: drawing.draft }));

function undo() {
  if (drawing.history.length) Object.assign(drawing, JSON.parse(drawing.history.pop()));
  render();
}

function start(kind) {
  remember();
  drawing.draft = kind && { kind, points: [] };
  render();
}

const canFinish = () => drawing.draft?.points.length >= (drawing.draft?.kind === "line" ? 2 : 3);

function finish() {
  const { draft } = drawing;
  if (draft.kind !== "line") remember();
  drawing.shapes.push({ ...draft, name: freeName(draft, "") });
  drawing.draft = null;
  render();
}

function freeName(shape, wanted) {
  const others = drawing.shapes.filter((other) => other !== shape && other.kind === shape.kind);
  let name = wanted || `${shape.kind} 1`;
  for (let number = 2; others.some((other) => other.name === name); number++) name = `${wanted || shape.kind} ${number}`;
  return name;
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  const along = (at, length) => (at < SNAP_PIXELS ? 0 : at > length - SNAP_PIXELS ? 1 : +(at / length).toFixed(3));
  return [along(clientX - left, width), along(clientY - top, height)];
}

const same = (a, b) => a[0] === b[0] && a[1] === b[1];

element("screen").onclick = (click) => {
  const { draft } = drawing;
  if (!draft) return;
  const point = pointOf(click);
  const isAgain = draft.points.some((other) => same(other, point)); // as in a double click
  if (canFinish() && (isAgain || click.target.matches(".closing"))) return finish();
  if (isAgain) return;
  remember();
  draft.points.push(point);
  draft.kind === "line" && canFinish() ? finish() : render();
};

function drag(press, shape, index) {
  const corner = press.target;
  let moved = false;
  corner.setPointerCapture(press.pointerId);
  corner.onpointermove = (move) => {
    const point = pointOf(move);
    if (shape.points.some((other) => same(other, point))) return;
    if (!moved) remember();
    moved = true;
    shape.points[index] = point;
    Object.assign(corner.style, at(point));
    renderOutlines();
  };
  corner.onlostpointercapture = render;
}

const at = ([x, y]) => ({ left: percent(x), top: percent(y) });
const visibleShapes = () => [...drawing.shapes, drawing.draft].filter(Boolean);

function renderOutlines() {
  const outlines = visibleShapes().map((shape) => {
    const outline = document.createElementNS("http://www.w3.org/2000/svg", shape.name ? "polygon" : "polyline");
    outline.setAttribute("points", shape.points.join(" "));
    outline.setAttribute("class", shape.kind);
    return outline;
  });
  element("outlines").replaceChildren(...outlines);
}

function handles(shape) {
  const { kind, name, points } = shape;
  const corners = points.map((point, index) => {
    const closing = !name && !index && canFinish() ? " closing" : "";
    const onpointerdown = name ? (press) => drag(press, shape, index) : null;
    return make("div", { className: `corner ${kind}${closing}`, onpointerdown }, at(point));
  });
  const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  const middle = [0, 1].map((axis) => Math.min(Math.max(mean(axis), 0.06), 0.94));
  return name ? [make("span", { className: `tag ${kind}` }, at(middle), name), ...corners] : corners;
}

function row(shape) {
  const input = make("input", { value: shape.name, ariaLabel: `The ${shape.kind}'s name`, maxLength: 64 });
  let typing = false;
  input.oninput = () => {
    if (!typing) remember();
    typing = true;
    shape.name = freeName(shape, input.value.trim());
    renderAllButNames();
  };
  input.onchange = () => {
    typing = false;
    input.value = shape.name;
  };
  const onclick = () => {
    remember();
    drawing.shapes.splice(drawing.shapes.indexOf(shape), 1);
    render();
  };
  const kind = make("span", { className: `dot ${shape.kind}` }, {}, shape.kind);
  return make("li", {}, {}, kind, input, make("button", { onclick }, {}, "Delete"));
}

// A JSON string is a TOML string, but for the character DEL.
const key = (name) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name).replaceAll("\x7f", "\\u007f"));
const setting = ({ kind, name, points }) => `${kind}s.${key(name)} = ${JSON.stringify(points).replaceAll(",", ", ")}\n`;

function renderAllButNames() {
  const { shapes, draft, history, running } = drawing;
  renderOutlines();
  element("handles").replaceChildren(...visibleShapes().flatMap(handles));
  stage.classList.toggle("drawing", Boolean(draft));
  for (const tool of tools) tool.setAttribute("aria-pressed", tool.dataset.kind === draft?.kind);
  element("hint").textContent = HINTS[draft?.kind ?? "none"];
  element("finish").hidden = !draft || draft.kind === "line";
  element("finish").disabled = !canFinish();
  element("undo").disabled = !history.length;
  element("drawn").hidden = !shapes.length && running === "[]";
  element("settings").textContent = shapes.map(setting).join("");
  element("copy").textContent = "Copy";
  element("where").textContent =
    JSON.stringify(shapes) === running
      ? "The service is running with these."
      : `Not in use yet. Paste this ${table ? `under ${table} in` : "into"} the settings file, in place of any ` +
        "zones, lines and masks there, and start the service again.";
}

function render() {
  renderAllButNames();
  element("shapes").replaceChildren(...drawing.shapes.map(row));
}

for (const tool of tools) tool.onclick = () => start(drawing.draft?.kind === tool.dataset.kind ? null : tool.dataset.kind);
element("finish").onclick = finish;
element("undo").onclick = undo;
element("copy").onclick = () => {
  // navigator.clipboard does not exist on a plain HTTP page of another machine.
  getSelection().selectAllChildren(element("settings"));
  if (document.execCommand("copy")) element("copy").textContent = "Copied";
};
document.onkeydown = (press) => {
  if (press.target.matches("input")) return;
  if (press.key === "z" && (press.ctrlKey || press.metaKey)) undo();
  else if (press.key === "Escape" && drawing.draft) start(null);
  else if (press.key === "Enter" && canFinish()) finish();
  else return;
  press.preventDefault();
};
render();
