// Asks for the cameras' state and pictures, each in a loop of its own, and says so when either stops coming.

import { edit, element, make, percent } from "./editor.js";

const FROZEN_SECONDS = 3;
const REQUEST_SECONDS = 6; // a download that the link dropped is given up after this
const ENDINGS = { "the clip has ended": "The clip has ended", "the service has stopped": "The service has stopped" };
const TIME = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "medium" });
const HUES = ["#4ade80", "#c4b5fd", "#5eead4", "#fdba74", "#f0abfc", "#e2e8f0"];

const hues = new Map(); // by class
const now = () => performance.now() / 1000;
let cameras = [];
let chosen = new URLSearchParams(location.hash.slice(1)).get("camera");
let shown = null; // the number of the frame on the screen
const heard = { state: now(), picture: now() };
const current = () => cameras.find(({ camera }) => camera === chosen);

async function ask(path, query = {}) {
  // A browser refuses to fetch relative to an address that was typed with a password in it.
  const address = new URL(`${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const response = await fetch(address, { signal: AbortSignal.timeout(1000 * REQUEST_SECONDS) });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function fetchPicture(query) {
  const bytes = new Uint8Array(await (await ask("picture", query)).arrayBuffer());
  if (!bytes.length) return null;
  const end = bytes.indexOf(10);
  const image = await createImageBitmap(new Blob([bytes.subarray(end + 1)]));
  return { ...JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))), image };
}

function paint(canvas, image) {
  Object.assign(canvas, { width: image.width, height: image.height });
  canvas.getContext("2d").drawImage(image, 0, 0);
  image.close();
}

// The mood and the words for a camera. The frame rate is given only while pictures really arrive.
function condition(status) {
  if (status?.problem in ENDINGS) return ["calm", ENDINGS[status.problem]];
  if (now() - heard.state > FROZEN_SECONDS) return ["trouble", "The service does not answer"];
  if (!status) return ["calm", "Connecting"];
  if (status.problem === "it is being opened") return ["calm", "Opening the camera"];
  if (!status.ok) return ["trouble", `No picture from the camera: ${status.problem}`];
  if (status.late > FROZEN_SECONDS) return ["trouble", "The picture is frozen: the camera sends no frames"];
  if (status === current() && now() - heard.picture > FROZEN_SECONDS)
    return ["trouble", "The picture is frozen: the connection is too slow, or lost"];
  const present = status.counts.reduce((sum, { zone, count }) => sum + (zone ? 0 : count), 0);
  return ["live", `${status.fps.toFixed(1)} frames a second, ${present} in view`];
}

function showConditions() {
  const [mood, words] = condition(current());
  element("state").dataset.mood = element("stage").dataset.mood = mood;
  element("notice").hidden = mood === "live";
  for (const place of [element("state"), element("notice").firstChild]) {
    if (place.textContent !== words) place.textContent = words;
  }
  cameras.forEach((status, index) => (element("cameras").children[index].dataset.mood = condition(status)[0]));
}

// Rebuilding what has not changed would undo a selection, and swallow a click.
const contents = new Map();
function fill(id, items, build) {
  const content = JSON.stringify(items);
  if (contents.get(id) !== content) element(id).replaceChildren(...items.map(build));
  contents.set(id, content);
}

const row = (cells) => make("tr", {}, {}, ...cells.map((cell) => make("td", {}, {}, cell)));

function story(event) {
  const object = `${event.class} ${event.id}`;
  if (event.event === "cross") return `${object} crossed ${event.line}, going ${event.direction}`;
  return `${object} ${event.event === "enter" ? "entered" : "left"} ${event.zone ?? ""}`.trim();
}

function tab(camera) {
  const onclick = () => {
    if (camera === chosen) return;
    [chosen, shown, heard.picture] = [camera, null, now()];
    location.replace(`#${new URLSearchParams({ camera })}`);
    element("picture").width = 0;
    element("objects").replaceChildren();
    showState();
  };
  return make("button", { onclick, title: camera }, {}, make("canvas"), make("span", { className: "dot" }, {}, camera));
}

function showState() {
  chosen = (current() ?? cameras[0]).camera;
  const { counts, crossings, events, shapes } = current();
  document.querySelector("h1").textContent = document.title = chosen;
  element("cameras").hidden = cameras.length < 2;
  fill("cameras", cameras.map(({ camera }) => camera), tab);
  for (const button of element("cameras").children) button.setAttribute("aria-pressed", button.title === chosen);
  const present = counts.map((each) => [`${each.class} in ${each.zone ?? "view"}`, each.count]);
  const crossed = crossings.map((each) => [`${each.class} across ${each.line}, going ${each.direction}`, each.count]);
  fill("counts", [...crossed.sort(), ...present.sort()], row);
  fill("events", events.map((event) => [story(event), TIME.format(new Date(event.time))]), row);
  edit(chosen, shapes, cameras.length > 1);
  showConditions();
}

async function refreshState() {
  const silent = now() - heard.state > FROZEN_SECONDS;
  cameras = await (await ask("cameras")).json();
  heard.state = now();
  if (silent) shown = null; // a new run counts its frames anew
  showState();
}

async function refreshPicture() {
  const camera = chosen;
  const picture = document.hidden || !current() ? null : await fetchPicture({ camera, shown });
  if (camera !== chosen) return;
  heard.picture = now();
  if (!picture) return;
  const [width, height] = picture.size;
  shown = picture.number;
  paint(element("picture"), picture.image);
  element("stage").style.setProperty("--shape", width / height);
  const boxes = picture.objects.map(({ xyxy: [x0, y0, x1, y1], ...object }) => {
    const [left, top, right, bottom] = [x0 / width, y0 / height, 1 - x1 / width, 1 - y1 / height].map(percent);
    const tag = make("span", { className: "tag" }, {}, make("span", {}, {}, `${object.class} `), object.id);
    const box = make("div", { className: y0 / height < 0.06 ? "object high" : "object" }, { left, top, right, bottom }, tag);
    if (!hues.has(object.class)) hues.set(object.class, HUES[hues.size % HUES.length]);
    box.style.setProperty("--hue", hues.get(object.class));
    return box;
  });
  element("objects").replaceChildren(...boxes);
}

async function refreshThumbnails() {
  if (document.hidden || cameras.length < 2) return;
  for (const button of [...element("cameras").children]) {
    const picture = await fetchPicture({ camera: button.title, small: 1 });
    if (picture) paint(button.firstChild, picture.image);
  }
}

async function repeat(refresh, seconds) {
  for (;;) {
    const pause = await refresh().then(() => seconds, () => 0.5);
    await new Promise((resume) => setTimeout(resume, 1000 * pause));
  }
}

// A hidden tab's timers are slowed, which is no sign of trouble.
document.onvisibilitychange = () => Object.assign(heard, { state: now(), picture: now() });
setInterval(showConditions, 250);
repeat(refreshState, 0.5);
repeat(refreshPicture, 0.05);
repeat(refreshThumbnails, 1);
