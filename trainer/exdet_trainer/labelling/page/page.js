// Joins the page's parts, gives them keys and buttons, and keeps them up to date.

import { Classes } from "./classes.js";
import { Desk } from "./desk.js";
import { $, make, say } from "./dom.js";
import { Gallery } from "./gallery.js";
import { showFinal, showProposals, watch } from "./models.js";
import { ask, pause } from "./server.js";

const POLL_MILLISECONDS = 700, ZOOM_STEP = 1.5, NUDGE = 3;
const ARROWS = { ArrowLeft: [-NUDGE, 0], ArrowRight: [NUDGE, 0], ArrowUp: [0, -NUDGE], ArrowDown: [0, NUDGE] };

let state = null, isLost = false, wake = () => {};

const classes = new Classes({
  picked: (name) => desk.relabel(name),
  renamed: (old, name) => (desk.renamed(old, name), wake()),
  drained: () => desk.saver.drained(),
});
const desk = new Desk(classes, () => (showSaving(), desk.picture && wake()));
const gallery = new Gallery(desk);

const BUTTONS = {
  confirm: () => desk.confirm(),
  skip: () => desk.skip(),
  empty: () => desk.markEmpty(),
  back: () => desk.back(),
  undo: () => desk.undo(),
  redo: () => desk.redo(),
  remove: () => desk.remove(),
  "zoom-in": () => desk.stage.zoomBy(ZOOM_STEP),
  "zoom-out": () => desk.stage.zoomBy(1 / ZOOM_STEP),
  "show-help": () => $("#help").showModal(),
  watch: () => watch(state),
  train: () => desk.saver.drained().then(() => ask("train", {})).catch(() => {}).then(() => wake()),
};
const KEYS = {
  enter: BUTTONS.confirm, s: BUTTONS.skip, e: BUTTONS.empty, delete: BUTTONS.remove, backspace: BUTTONS.remove,
  "+": BUTTONS["zoom-in"], "=": BUTTONS["zoom-in"], "-": BUTTONS["zoom-out"], "?": BUTTONS["show-help"],
  0: () => desk.stage.zoomBy(0),
  arrowleft: BUTTONS.back,
  arrowright: () => desk.forward(),
  b: () => desk.picture && !desk.picture.isBroken && desk.add(desk.stage.middle()),
  c: () => classes.add(),
  n: (event) => desk.chooseNext(event.shiftKey ? -1 : 1),
  x: () => desk.removeProposals(),
  escape: () => (desk.stage.cancel(), desk.choose(-1)),
};

for (const [id, act] of Object.entries(BUTTONS)) $(`#${id}`).onclick = act;
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
// Enter must confirm the picture, and not press again whatever was last clicked.
addEventListener("mousedown", (event) => event.target.closest("button") && !event.target.closest("dialog") && event.preventDefault());
$("#stage").addEventListener("pointerdown", () => document.activeElement.blur());

addEventListener("keydown", (event) => {
  const act = !$("dialog[open]") && !event.altKey && actionOf(event);
  if (!act) return;
  event.preventDefault();
  act(event);
});

function actionOf(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return { z: event.shiftKey ? BUTTONS.redo : BUTTONS.undo, y: BUTTONS.redo }[key];
  if (event.key in ARROWS && desk.chosen >= 0) return () => desk.nudge(ARROWS[event.key], event.shiftKey);
  if (key === "enter" && event.target.closest("button")) return null;
  if (event.repeat) return null; // a key that is held must not confirm pictures unseen
  return /^[1-9]$/.test(key) ? () => classes.pickNumber(Number(key)) : KEYS[key];
}

function showSaving() {
  const { problem, loss, waiting } = desk.saver;
  const text = problem ? "Not saved yet" : isLost ? "Not connected" : waiting.length ? "Saving" : "Saved";
  if ($("#saving").textContent !== text) $("#saving").replaceChildren(make("span", {}, text));
  $("#saving").classList.toggle("trouble", Boolean(problem || isLost));
  const problems = [problem ?? (isLost && "exdet label has stopped. Start it again to go on."), loss, ...(state?.problems ?? [])].filter(Boolean);
  $("#problems").hidden = !problems.length;
  if ($("#problems").textContent !== problems.join("")) $("#problems").replaceChildren(...problems.map((each) => make("p", {}, each)));
}

function show() {
  const count = (...statuses) => statuses.reduce((sum, status) => sum + (state.counts[status] ?? 0), 0);
  const parts = { labelled: count("confirmed"), "to review": count("unreviewed", "model-labelled"), waiting: count("new", "draft") };
  const told = Object.entries(parts).filter(([name, number]) => number || name === "labelled");
  say("#tally", told.map(([name, number]) => `${number.toLocaleString("en")} ${name}`).join(" · ") + (state.is_reading ? " · reading…" : ""));
  say("#folder", `label / ${state.folder}`);
  document.title = `${state.folder}: exdet label`;
  let notice = ["That was the last picture", "Train your detector, or look over your work under All pictures."];
  if (desk.picture) notice = ["This picture cannot be shown", "Its file may have been moved. Go on to the next."];
  else if (state.is_reading) notice = ["Reading the sources…", "Pictures appear as soon as they are read."];
  else if (state.is_live) notice = ["Waiting for new pictures…", "Frames that look like earlier ones are left out."];
  say("#notice strong", notice[0]);
  say("#notice span", notice[1]);
  gallery.showRecent(state.recent);
  showProposals(state);
  showFinal(state);
}

for (;;) {
  const woken = new Promise((resolve) => (wake = resolve));
  try {
    state = await ask("state");
    classes.update(state);
    if (!desk.picture && !desk.isLoading) await desk.next();
    else if (state.assistant) await desk.offerProposals();
    isLost = false;
  } catch {
    isLost = true;
  }
  if (!isLost) show();
  showSaving();
  await Promise.race([woken, pause(POLL_MILLISECONDS)]);
}
