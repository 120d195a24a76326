const element = (id) => document.getElementById(id);
const picture = element("picture");
let shownFrame = null;
let shownEvents = "";

function showState(text, trouble) {
  element("state").textContent = text;
  document.body.classList.toggle("trouble", trouble);
}

function showEvents(events) {
  const latest = JSON.stringify(events[0] ?? null);
  if (latest === shownEvents) return;
  shownEvents = latest;
  element("events").replaceChildren();
  for (const event of events) {
    const row = element("events").insertRow();
    const time = new Date(event.time).toLocaleTimeString();
    for (const text of [time, event.event, `${event.class} ${event.id}`, event.zone ?? ""]) {
      row.insertCell().textContent = text;
    }
  }
}

// A browser refuses to fetch relative to an address that was typed with a password in it.
const address = (path) => new URL(path, location.origin + location.pathname);

async function refresh() {
  const status = await (await fetch(address("status"), { signal: AbortSignal.timeout(5000) })).json();
  element("camera").textContent = document.title = status.camera;
  const summary = `${status.fps.toFixed(1)} frames a second, ${status.objects.length} in view`;
  showState(status.ok ? summary : `No picture from the camera: ${status.problem}`, !status.ok);
  showEvents(status.events);
  if (status.ok && status.frames !== shownFrame) {
    shownFrame = status.frames;
    picture.src = address(`frame.jpg?${shownFrame}`);
    await picture.decode().then(() => (picture.hidden = false), () => {});
  }
}

const hint = element("corners").textContent;
function showCorners(corners) {
  element("corners").textContent = corners.length ? JSON.stringify(corners).replaceAll(",", ", ") : hint;
  element("restart").hidden = !corners.length;
  picture.onclick = (click) => {
    const corner = [click.offsetX / picture.clientWidth, click.offsetY / picture.clientHeight];
    showCorners([...corners, corner.map((fraction) => Number(fraction.toFixed(2)))]);
  };
}
element("restart").onclick = () => showCorners([]);
showCorners([]);

for (;;) {
  if (!document.hidden) await refresh().catch(() => showState("The service does not answer", true));
  await new Promise((resume) => setTimeout(resume, document.body.classList.contains("trouble") ? 500 : 80));
}
