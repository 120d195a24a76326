// The list of classes, and naming them.

import { $, hue, make, say } from "./dom.js";
import { ask } from "./server.js";

const VAGUE_FOLDERS = /^(labels?|labelled|data|dataset|out|output|photos|images|frames|[\W_\d]*|_.*)$/i;

/** `owner` has `picked(name)`, `renamed(old, name)`, and `drained()`, which waits for the edits to be saved. */
export class Classes {
  current = null;
  #counts = new Map();
  #folder = "";
  #painted = "";

  constructor(owner) {
    this.owner = owner;
    $("#add-class").onclick = () => this.add();
  }

  update({ classes, folder }) {
    // One that has only just been named here may not have reached the server.
    const ours = this.current && !classes.some(([name]) => name === this.current) ? [[this.current, 0]] : [];
    [this.#counts, this.#folder] = [new Map([...classes, ...ours]), folder];
    this.current ??= classes[0]?.[0] ?? null;
    this.#paint();
  }

  hueOf = (name) => hue([...this.#counts.keys()].indexOf(name));

  /** A name under which the very first box can be saved at once. */
  guess() {
    return VAGUE_FOLDERS.test(this.#folder) ? "object" : this.#folder.slice(0, 100).replace(/\s+/g, " ").trim();
  }

  nameFirst(guess) {
    this.#counts.set((this.current = guess), 0);
    this.#paint();
    this.#name("What is in the box?", guess);
  }

  add() {
    this.#name("Name the new class");
  }

  pickNumber(number) {
    const name = [...this.#counts.keys()][number - 1];
    if (name) this.#pick(name);
  }

  #pick(name) {
    this.current = name;
    this.#paint();
    this.owner.picked(name);
  }

  #name(question, old) {
    say("#naming label", question);
    say("#naming p", "");
    $("#class-name").value = old ?? "";
    $("#naming").showModal();
    $("#class-name").select();
    let joining = null;
    $("#naming form").onsubmit = async (event) => {
      event.preventDefault();
      const typed = $("#class-name").value.trim();
      const other = old && [...this.#counts.keys()].find((name) => name !== old && name.toLowerCase() === typed.toLowerCase());
      if (other && joining !== other) return say("#naming p", `This joins ${old} to ${(joining = other)} for good. Press OK again to do so.`);
      try {
        await this.owner.drained();
        const { name } = await ask("class", { name: typed, old });
        $("#naming").close();
        if (!old) this.#counts.set(name, this.#counts.get(name) ?? 0);
        else this.#counts = new Map([...this.#counts].map(([own, count]) => [own === old ? name : own, count]));
        if (!old) return this.#pick(name);
        if (this.current === old) this.current = name;
        this.#paint();
        this.owner.renamed(old, name);
      } catch (error) {
        say("#naming p", error.message);
      }
    };
  }

  #paint() {
    const shown = JSON.stringify([this.current, ...this.#counts]);
    if (shown === this.#painted) return;
    this.#painted = shown;
    const rows = [...this.#counts].map(([name, count], index) =>
      make(
        "li",
        { style: `--hue:${hue(index)}` },
        make(
          "button",
          { class: "class quiet", "aria-pressed": name === this.current, onclick: () => this.#pick(name) },
          make("span", {}, name),
          make("small", {}, String(count)),
          index < 9 && make("kbd", {}, String(index + 1)),
        ),
        make(
          "button",
          { class: "icon", "aria-label": `Rename ${name}`, title: "Rename", onclick: () => this.#name(`Rename ${name}`, name) },
          make("svg", {}, make("use", { href: "#i-pen" })),
        ),
      ),
    );
    $("#classes").replaceChildren(...rows);
  }
}
