// The picture and its boxes: zooming, and drawing, moving and resizing by mouse or touch.

import { $, make } from "./dom.js";

const MARGIN = 10, MOST_ZOOM = 24, SMALLEST = 4, NARROW = 26, TAG_ROOM = 20, TAG_WIDTH = 130; // in pixels of the screen
const REACH = { mouse: 7, pen: 10, touch: 18 }, SLOP = { mouse: 3, pen: 5, touch: 8 };
const CURSORS = { 0: "ew", 2: "ew", 1: "ns", 3: "ns", "0,1": "nwse", "2,3": "nwse", "2,1": "nesw", "0,3": "nesw" };
const WHOLE = [0, 1, 2, 3];

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const ordered = ([a, b, c, d]) => [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
export const area = ([left, top, right, bottom]) => Math.max(right - left, 0) * Math.max(bottom - top, 0);

/** `owner` has `hueOf(label)`, `label()`, `choose(index)`, `add(edges)`, `reshape(index, edges)` and `remove(index)`. */
export class Stage {
  #element = $("#stage");
  #size = null;
  #boxes = [];
  #chosen = -1;
  #zoom = 1;
  #centre = [0, 0];
  #pointers = new Map();
  #drag = null;

  constructor(owner) {
    this.owner = owner;
    const on = (name, handle) => this.#element.addEventListener(name, (event) => this.#size && handle.call(this, event));
    on("pointerdown", this.#press);
    on("pointermove", this.#move);
    on("pointerup", this.#release);
    on("pointercancel", this.#release);
    on("pointerleave", () => ($("#cross").hidden = true));
    on("contextmenu", (event) => event.preventDefault());
    on("touchmove", (event) => event.preventDefault()); // or a quick stroke is a fling, which swallows the next tap
    on("wheel", (event) => {
      event.preventDefault();
      const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1); // a touchpad's pinch has ctrlKey
      this.zoomBy(Math.exp(-clamp(steps, -200, 200) / 400), this.#point(event));
    });
    new ResizeObserver(() => this.#size && this.#lay()).observe(this.#element);
  }

  get isBusy() {
    return this.#drag !== null;
  }

  /** A loaded image, or null for none. */
  show(image, size) {
    Object.assign($("#sheet"), { hidden: !image });
    [this.#size, this.#zoom, this.#drag, this.#boxes, this.#chosen] = [image && size, 1, null, [], -1];
    if (!image) return;
    $("#picture").replaceWith(Object.assign(image, { id: "picture", draggable: false }));
    this.#lay();
  }

  draw(boxes, chosen) {
    [this.#boxes, this.#chosen] = [boxes, chosen];
    if (this.#size) this.#paint();
  }

  /** About a point of the picture, which stays where it is. */
  zoomBy(factor, about = this.#centre) {
    if (!this.#size) return;
    const zoom = clamp(this.#zoom * factor, 1, MOST_ZOOM);
    this.#centre = this.#centre.map((at, axis) => about[axis] + ((at - about[axis]) * this.#zoom) / zoom);
    this.#zoom = zoom;
    this.#lay();
  }

  /** A box in the middle of what is seen. */
  middle() {
    const half = Math.min(...this.#size) / this.#zoom / 8;
    return WHOLE.map((edge) => this.#centre[edge % 2] + (edge < 2 ? -half : half));
  }

  /** With some edges moved by so many pixels of the screen. */
  nudged(edges, shift, moved = WHOLE) {
    const result = this.#shifted(edges, moved, shift.map((by) => by / this.#scale));
    return this.#isLargeEnough(result) ? result : edges;
  }

  cancel() {
    this.#drag = null;
    if (this.#size) this.#paint();
  }

  get #room() {
    return [this.#element.clientWidth, this.#element.clientHeight];
  }

  get #scale() {
    return this.#zoom * Math.min(...this.#room.map((side, axis) => (side - 2 * MARGIN) / this.#size[axis]));
  }

  #lay() {
    const scale = this.#scale, room = this.#room, size = this.#size;
    this.#centre = size.map((side, axis) => {
      const seen = Math.min((room[axis] / 2 - MARGIN) / scale, side / 2);
      return clamp(this.#centre[axis], seen, side - seen);
    });
    const [left, top] = this.#centre.map((at, axis) => room[axis] / 2 - at * scale);
    $("#sheet").style.cssText = `left:${left}px;top:${top}px;width:${size[0] * scale}px;height:${size[1] * scale}px`;
    this.#paint();
  }

  #paint() {
    const drag = this.#drag, boxes = [...this.#boxes], scale = this.#scale, [room] = this.#room;
    const { offsetLeft: beside, offsetTop: above } = $("#sheet");
    if (drag?.edges) boxes[drag.index] = { label: this.owner.label(), ...boxes[drag.index], edges: drag.edges };
    const elements = boxes.map((box, index) => {
      const [left, top, right, bottom] = box.edges.map((at) => at * scale), isChosen = index === this.#chosen;
      const kinds = {
        box: true, chosen: isChosen, proposed: box.proposed, ignored: box.ignore, sketching: drag?.edges && index === drag.index,
        narrow: right - left < NARROW, "at-top": above + top < TAG_ROOM * (isChosen ? 2.5 : 1),
        "at-right": beside + left > room - TAG_WIDTH,
      };
      const score = box.score != null && (isChosen || right - left > 3 * NARROW) ? ` ${Math.round(100 * box.score)}%` : "";
      const corners = isChosen ? ["0;top:0", "100%;top:0", "0;top:100%", "100%;top:100%"] : [];
      return make(
        "div",
        {
          class: Object.keys(kinds).filter((kind) => kinds[kind]).join(" "),
          style: `left:${left}px;top:${top}px;width:${right - left}px;height:${bottom - top}px;--hue:${this.owner.hueOf(box.label)}`,
        },
        make("div", { class: "tag", "data-index": index }, make("span", {}, box.ignore ? "ignored" : box.label + score), make("b", {}, "×")),
        ...corners.map((place) => make("i", { style: `left:${place}` })),
      );
    });
    $("#boxes").replaceChildren(...elements);
  }

  #point({ clientX, clientY }) {
    const { left, top } = $("#sheet").getBoundingClientRect();
    return [(clientX - left) / this.#scale, (clientY - top) / this.#scale];
  }

  /** The box and those of its edges that a drag from here would move; null where it would draw. */
  #grip(event) {
    if (event.shiftKey) return null;
    const point = this.#point(event), reach = (REACH[event.pointerType] ?? REACH.mouse) / this.#scale;
    const edgesOf = (index) => {
      const edges = this.#boxes[index].edges;
      if (point.some((at, axis) => at < edges[axis] - reach || at > edges[axis + 2] + reach)) return null;
      return point.flatMap((at, axis) => {
        const inwards = Math.min(reach, (edges[axis + 2] - edges[axis]) / 4); // a small box keeps a middle
        return at < edges[axis] + inwards ? [axis] : at > edges[axis + 2] - inwards ? [axis + 2] : [];
      });
    };
    const own = this.#chosen >= 0 && edgesOf(this.#chosen), tag = event.target.closest(".tag");
    if (own?.length) return { index: this.#chosen, moved: own };
    if (tag) return { index: Number(tag.dataset.index), moved: WHOLE };
    if (own) return { index: this.#chosen, moved: WHOLE };
    // A finger is too wide to tell an edge from the place beside it, so it must choose a box first.
    const index = event.pointerType === "touch" ? -1 : this.#boxes.findLastIndex((_, each) => edgesOf(each)?.length);
    return index < 0 ? null : { index, moved: edgesOf(index) };
  }

  #press(event) {
    this.#pointers.set(event.pointerId, event);
    const isCross = event.target.matches(".tag b"), grip = this.#grip(event);
    this.#element.setPointerCapture(event.pointerId);
    if (this.#pointers.size > 1 || event.button) this.#drag = { isPan: true };
    else this.#drag = { index: this.#boxes.length, ...grip, start: this.#point(event), isCross };
    this.#paint();
  }

  #move(event) {
    const drag = this.#drag, last = this.#pointers.get(event.pointerId), { left, top } = this.#element.getBoundingClientRect();
    const grip = drag ?? this.#grip(event);
    this.#element.style.cursor = grip?.isPan ? "grabbing" : grip?.moved === WHOLE ? "move" : grip?.moved ? `${CURSORS[grip.moved]}-resize` : "";
    $("#cross").hidden = event.pointerType === "touch" || Boolean(this.#element.style.cursor);
    $("#cross").style.cssText = `left:${event.clientX - left}px;top:${event.clientY - top}px`;
    if (!drag || !last) return;
    this.#pointers.set(event.pointerId, event);
    if (drag.isPan) return this.#pan(last, event);
    const point = this.#point(event), shift = point.map((at, axis) => at - drag.start[axis]);
    if (!drag.edges && Math.hypot(...shift) * this.#scale < (SLOP[event.pointerType] ?? SLOP.mouse)) return;
    if (drag.moved) drag.edges = ordered(this.#shifted(this.#boxes[drag.index].edges, drag.moved, shift));
    else drag.edges = ordered([...drag.start, ...point].map((at, edge) => clamp(at, 0, this.#size[edge % 2])));
    this.#paint();
  }

  #pan(last, event) {
    const other = [...this.#pointers.values()].find((each) => each.pointerId !== event.pointerId);
    const shift = [event.clientX - last.clientX, event.clientY - last.clientY];
    const spread = (one) => Math.max(Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY), 1);
    if (other) {
      const between = { clientX: (last.clientX + other.clientX) / 2, clientY: (last.clientY + other.clientY) / 2 };
      this.zoomBy(spread(event) / spread(last), this.#point(between));
    }
    this.#centre = this.#centre.map((at, axis) => at - shift[axis] / this.#scale / (other ? 2 : 1));
    this.#lay();
  }

  #release(event) {
    const drag = this.#drag;
    this.#pointers.delete(event.pointerId);
    if (this.#pointers.size) return;
    this.cancel();
    if (!drag || drag.isPan || event.type === "pointercancel") return;
    if (!drag.edges) {
      if (drag.isCross) this.owner.remove(this.#chosen);
      else this.owner.choose(drag.moved && drag.index !== this.#chosen ? drag.index : this.#smallestAt(drag.start));
    } else if (this.#isLargeEnough(drag.edges)) {
      if (drag.moved) this.owner.reshape(drag.index, drag.edges);
      else this.owner.add(drag.edges);
    }
  }

  #smallestAt(point) {
    const reach = REACH.mouse / this.#scale;
    const under = this.#boxes.filter(({ edges }) => point.every((at, axis) => at > edges[axis] - reach && at < edges[axis + 2] + reach));
    return this.#boxes.indexOf(under.sort((a, b) => area(a.edges) - area(b.edges))[0]);
  }

  #shifted(edges, moved, shift) {
    const size = this.#size;
    const by = moved === WHOLE ? shift.map((at, axis) => clamp(at, -edges[axis], size[axis] - edges[axis + 2])) : shift;
    return edges.map((at, edge) => (moved.includes(edge) ? clamp(at + by[edge % 2], 0, size[edge % 2]) : at));
  }

  #isLargeEnough([left, top, right, bottom]) {
    const least = Math.min(right - left, bottom - top);
    return least >= 1 && least * this.#scale >= SMALLEST;
  }
}
