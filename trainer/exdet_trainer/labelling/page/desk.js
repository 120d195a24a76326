// The picture in hand: its edits, undoing them, and going from one picture to another.

import { $, counted, say } from "./dom.js";
import { Saver, address, ask } from "./server.js";
import { Stage, area } from "./stage.js";

const REPLACING_IOU = 0.5; // a box that is drawn over a proposal takes its place
const REVIEWS = ["unreviewed", "model-labelled"];

function iou(a, b) {
  const both = area(a.map((at, edge) => (edge < 2 ? Math.max : Math.min)(at, b[edge])));
  return both / (area(a) + area(b) - both);
}

const accepted = (box) => ({ ...box, score: null, proposed: false });

export class Desk {
  /** Its `boxes` are what is seen, and `sent` what the server has been told of. Neither is ever changed in place. */
  picture = null;
  chosen = -1;
  isLoading = false;
  #trail = []; // the keys of the pictures seen, and our place among them
  #place = -1;
  #turn = 0; // of the pictures asked for, only the last is shown
  #done = [];
  #undone = [];

  constructor(classes, onChange) {
    Object.assign(this, { classes, onChange });
    this.stage = new Stage(this);
    this.saver = new Saver((saved, change) => this.#saved(saved, change), onChange);
  }

  hueOf = (label) => this.classes.hueOf(label);
  label = () => this.classes.current ?? "";

  get #isReady() {
    return this.picture && !this.picture.isBroken && !this.isLoading && !this.stage.isBusy;
  }

  choose(index) {
    this.chosen = index;
    this.#render();
  }

  chooseNext(step) {
    const count = this.picture?.boxes.length;
    if (count) this.choose((Math.max(this.chosen, step < 0 ? 0 : -1) + step + count) % count);
  }

  add(edges) {
    if (!this.#isReady) return;
    const isFirst = !this.classes.current, label = this.classes.current ?? this.classes.guess();
    const others = this.picture.boxes.filter((box) => !box.proposed || iou(box.edges, edges) < REPLACING_IOU);
    this.#edit([...others, accepted({ label, edges })], others.length);
    if (isFirst) this.classes.nameFirst(label);
  }

  reshape(index, edges) {
    this.#change(index, { edges });
  }

  relabel(label) {
    if (this.chosen >= 0) this.#change(this.chosen, { label, ignore: false });
  }

  nudge(shift, isResizing) {
    this.reshape(this.chosen, this.stage.nudged(this.picture.boxes[this.chosen].edges, shift, isResizing ? [2, 3] : undefined));
  }

  remove(index = this.chosen) {
    if (this.#isReady && index >= 0) this.#edit(this.picture.boxes.filter((_, each) => each !== index));
  }

  removeProposals() {
    if (this.#isReady && this.picture.boxes.some((box) => box.proposed)) this.#edit(this.picture.boxes.filter((box) => !box.proposed));
  }

  confirm() {
    this.#finish("confirmed", this.picture?.boxes.map(accepted));
  }

  markEmpty() {
    this.#finish("confirmed", []);
  }

  skip() {
    this.#finish("skipped", this.picture?.boxes);
  }

  undo() {
    return this.#restore(this.#done, this.#undone);
  }

  redo() {
    return this.#restore(this.#undone, this.#done);
  }

  back() {
    const place = this.#place - (this.picture ? 1 : 0);
    if (place >= 0) this.#load(() => this.#fetch(this.#trail[place]), place);
  }

  /** Without a verdict on this picture. */
  forward() {
    const place = this.#place + 1;
    return place < this.#trail.length ? this.#load(() => this.#fetch(this.#trail[place]), place) : this.next();
  }

  open(key) {
    return this.#load(() => this.#fetch(key));
  }

  next() {
    // Those that were only looked at come round again, once no other is left.
    const unsaved = () => [...this.saver.waiting.map((change) => change.key), this.picture?.key].filter(Boolean);
    return this.#load(async () => (await ask("next", { passed: [...this.#trail, ...unsaved()] })) ?? ask("next", { passed: unsaved() }));
  }

  /** When the first model arrives, a picture that is still untouched gets its proposals. */
  async offerProposals() {
    const picture = this.picture, isUntouched = () => this.#isReady && this.picture === picture && picture.status === "new" && !picture.proposals;
    if (!isUntouched()) return;
    const { proposals } = await this.#fetch(picture.key);
    if (!proposals || !isUntouched()) return;
    Object.assign(picture, { proposals, boxes: proposals });
    this.#render();
  }

  renamed(old, name) {
    for (const each of [this.picture, ...this.#done, ...this.#undone].filter(Boolean)) {
      for (const field of ["boxes", "sent"]) each[field] &&= each[field].map((box) => (box.label === old ? { ...box, label: name } : box));
    }
    this.#render();
  }

  #change(index, fields) {
    if (this.#isReady) this.#edit(this.picture.boxes.map((box, each) => (each === index ? accepted({ ...box, ...fields }) : box)), index);
  }

  #finish(status, boxes) {
    if (this.picture?.isBroken) return this.next();
    if (!this.#isReady) return;
    this.#edit(boxes, -1, status);
    this.next();
  }

  #edit(boxes, chosen = -1, status = null) {
    this.#done.push(this.#memo(status));
    this.#undone = [];
    this.#apply(boxes, chosen, status);
  }

  /** What undoes an edit, which may change the status. */
  #memo(changesStatus) {
    const { key, boxes } = this.picture;
    return { key, boxes, status: changesStatus && this.#status };
  }

  /** As it is once the picture has been edited. */
  get #status() {
    return this.picture.status === "new" ? "draft" : this.picture.status;
  }

  #apply(boxes, chosen, status) {
    const picture = this.picture;
    this.saver.save({ key: picture.key, before: picture.sent, after: boxes, status });
    Object.assign(picture, { boxes, sent: boxes, status: status ?? this.#status });
    this.choose(chosen);
    this.onChange();
  }

  async #restore(from, to) {
    const memo = from.at(-1);
    if (!memo || this.isLoading || this.stage.isBusy) return;
    if (memo.key !== this.picture?.key) await this.open(memo.key);
    if (memo.key !== this.picture?.key) return;
    to.push(this.#memo(memo.status));
    this.#apply(from.pop().boxes, -1, memo.status);
  }

  /** Shows what another tab has added. */
  #saved(saved) {
    const picture = this.picture, isSame = (a, b) => a.label === b.label && a.edges.every((at, edge) => Math.abs(at - b.edges[edge]) < 0.2);
    if (picture?.key === saved.key && !this.saver.has(saved.key) && !this.stage.isBusy) {
      const [ours, theirs] = [picture.boxes, saved.boxes].map((boxes) => boxes.filter((box) => !box.proposed));
      picture.status = saved.status;
      if (ours.length !== theirs.length || !ours.every((box, index) => isSame(box, theirs[index]))) {
        Object.assign(picture, { boxes: saved.boxes, sent: saved.boxes });
        this.chosen = -1;
      }
      this.#render();
    }
    this.onChange();
  }

  async #fetch(key) {
    if (this.saver.has(key) && !this.saver.problem) await this.saver.drained();
    if (this.saver.has(key)) throw new Error("its edits are not saved yet");
    return ask(`labels?key=${key}`);
  }

  async #load(fetchPicture, place) {
    const turn = ++this.#turn;
    this.isLoading = true;
    try {
      const picture = await fetchPicture(), image = picture && Object.assign(new Image(), { alt: picture.name });
      if (picture) {
        image.src = address(`picture?key=${picture.key}`);
        picture.isBroken = await image.decode().then(() => false, () => true);
        Object.assign(picture, { sent: picture.boxes, boxes: [...picture.boxes, ...(picture.proposals ?? [])] });
      }
      if (turn !== this.#turn) return;
      if (picture) this.#place = place ?? this.#trail.push(picture.key) - 1;
      [this.picture, this.chosen] = [picture, -1];
      this.stage.show(picture && !picture.isBroken ? image : null, picture?.size);
    } catch {
      this.onChange(); // which says that the server is gone; this picture stays
    } finally {
      if (turn === this.#turn) this.isLoading = false;
      this.#render();
    }
    this.onChange();
  }

  #render() {
    const picture = this.picture, boxes = picture?.boxes ?? [], proposed = boxes.filter((box) => box.proposed).length;
    const isShown = Boolean(picture && !picture.isBroken);
    this.stage.draw(boxes, this.chosen);
    $("#sheet").dataset.status = picture?.status;
    $("#notice").hidden = isShown;
    say("#name", picture?.name ?? "");
    say("#hint", isShown ? hint(picture, proposed) : "");
    say("#confirm span", !isShown ? "Next" : proposed ? `Accept ${counted(boxes.length, "box")}` : boxes.length ? "Done, next" : "Nothing here");
    const enabled = {
      undo: this.#done.length, redo: this.#undone.length, remove: this.chosen >= 0, back: this.#place >= (picture ? 1 : 0),
      confirm: picture, skip: isShown, empty: isShown, "zoom-in": isShown, "zoom-out": isShown,
    };
    for (const [id, isEnabled] of Object.entries(enabled)) $(`#${id}`).disabled = !isEnabled;
  }
}

function hint({ status, boxes, proposals, is_suspect }, proposed) {
  if (status === "skipped") return "Skipped: training leaves this picture out, unless you confirm it.";
  if (status === "confirmed") return `Confirmed${boxes.length ? "" : " as empty"}. Any change is saved at once.`;
  if (REVIEWS.includes(status)) {
    if (proposed) return "The dashed boxes may be objects that were missed. Keep or delete them.";
    if (is_suspect) return "The model disagrees with these labels. Check them, then confirm.";
    return `${status === "unreviewed" ? "These labels came with the picture" : "A model drew these boxes"}. Check them, then confirm.`;
  }
  if (proposed) return "Dashed boxes are the model's proposals. Fix what is wrong, then accept.";
  if (boxes.length) return "When every object has a box, go on to the next picture.";
  return proposals && !proposals.length ? "The model sees nothing here. Drag a box around any object that it missed." : "Drag a box around each object that you want to detect.";
}
