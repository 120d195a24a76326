// Talking to `exdet label`. Edits are sent in order, and again and again until they are saved.

const PATIENCE = 20000, RETRY = 1000, KEPT_ALIVE = 30000; // milliseconds; bytes that a closing tab may still send

export const address = (path) => new URL(path, location.origin + location.pathname);

export async function request(path, fields) {
  const body = fields && JSON.stringify(fields);
  const options = body ? { method: "POST", body, keepalive: path === "labels" && body.length < KEPT_ALIVE } : {};
  const response = await fetch(address(path), { ...options, signal: AbortSignal.timeout(PATIENCE) });
  if (!response.ok) throw Object.assign(new Error((await response.json()).error), { status: response.status });
  return response;
}

export const ask = async (path, fields) => (await request(path, fields)).json();
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A change names the boxes before and after it, so that the server can join it with another tab's. */
export class Saver {
  waiting = [];
  problem = null;
  loss = null;
  #drained = Promise.resolve();

  constructor(onSaved, onTrouble) {
    Object.assign(this, { onSaved, onTrouble });
    addEventListener("beforeunload", (event) => this.problem && event.preventDefault());
    addEventListener("pagehide", () => this.waiting.slice(1).forEach((change) => request("labels", change)));
  }

  save(change) {
    // Each picture has at most one change on its way and one behind it, which a closing tab can still send.
    const last = this.waiting.length > 1 && this.waiting.at(-1);
    if (last && last.key === change.key) Object.assign(last, { after: change.after, status: change.status ?? last.status });
    else if (this.waiting.push(change) === 1) this.#drained = this.#drain();
  }

  has(key) {
    return this.waiting.some((change) => change.key === key);
  }

  drained() {
    return this.#drained;
  }

  async #drain() {
    while (this.waiting.length) {
      let saved;
      try {
        saved = await ask("labels", this.waiting[0]);
      } catch (error) {
        if (error.status === 404) { // such as a camera's frame from before a restart; it must not hold up the others
          [this.problem, this.loss] = [null, "A picture's last edit could not be saved: it is no longer among the sources."];
          this.waiting.shift();
          this.onTrouble();
          continue;
        }
        this.problem = error.status ? error.message : "exdet label has stopped. Start it again and leave this tab open.";
        this.onTrouble();
        await pause(RETRY);
        continue;
      }
      this.problem = null;
      this.onSaved(saved, this.waiting.shift());
    }
  }
}
