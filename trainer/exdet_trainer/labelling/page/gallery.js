// Small pictures to go back to: the latest in a strip, and all in a dialog.

import { $, make } from "./dom.js";
import { address, ask } from "./server.js";

const CAPTIONS = { new: "not labelled", draft: "unfinished", skipped: "skipped", unreviewed: "to review", "model-labelled": "to review" };

export class Gallery {
  #recent = new Map(); // by key; a thumbnail is fetched only once

  constructor(desk) {
    this.desk = desk;
    $("#show-all").onclick = () => {
      $("#grid").replaceChildren();
      $("#gallery").showModal();
      this.#showMore();
    };
    $("#more").onclick = () => this.#showMore();
  }

  showRecent(pictures) {
    this.#recent = new Map(pictures.map((picture) => [picture.key, this.#thumbnail(picture, this.#recent.get(picture.key))]));
    const buttons = [...this.#recent.values()], strip = $("#recent");
    if (buttons.length !== strip.children.length || buttons.some((button, at) => button !== strip.children[at])) strip.replaceChildren(...buttons);
  }

  async #showMore() {
    $("#more").hidden = true;
    const { pictures, total } = await ask(`list?from=${$("#grid").children.length}`);
    $("#grid").append(...pictures.map((picture) => this.#thumbnail(picture)));
    $("#more").hidden = $("#grid").children.length >= total;
  }

  #thumbnail({ key, name, size, status, boxes }, button) {
    const open = () => ($("#gallery").close(), this.desk.open(key));
    const image = () => make("img", { loading: "lazy", src: address(`thumbnail?key=${key}`), alt: "" });
    button ??= make("button", { class: "thumb", title: name, "aria-label": name, onclick: open }, image(), make("svg", { viewBox: `0 0 ${size.join(" ")}` }), make("em"));
    const outlines = boxes.filter((box) => !box.proposed && !box.ignore).map(({ label, edges: [x, y, right, bottom] }) =>
      make("rect", { x, y, width: right - x, height: bottom - y, stroke: this.desk.hueOf(label) }),
    );
    button.querySelector("svg").replaceChildren(...outlines);
    button.querySelector("em").textContent = CAPTIONS[status] ?? (boxes.length ? "" : "empty");
    button.setAttribute("aria-current", key === this.desk.picture?.key);
    return button;
  }
}
