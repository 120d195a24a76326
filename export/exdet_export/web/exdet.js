// exdet's detector for a browser or a worker:
//   const detector = await load("person.exd");
//   for (const { box, score, label } of detector.detect(video)) ...

const FACTS = {/* filled in on export */};
// The smallest module with an instruction of relaxed SIMD: one function, which swizzles two vectors of zeros.
const RELAXED_PROBE = Uint8Array.of(
  ...[0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0],
  ...[10, 13, 1, 11, 1, 1, 123, 32, 0, 32, 0, 253, 128, 2, 11],
);
const PAGE_BYTES = 65536;

/** `model` is the address of an .exd file, or its bytes. */
export async function load(model) {
  const kernels = WebAssembly.validate(RELAXED_PROBE) ? "exdet-relaxed.wasm" : "exdet.wasm";
  const [code, content] = await Promise.all([bytesOf(new URL(kernels, import.meta.url)), bytesOf(model)]);
  return new Detector((await WebAssembly.instantiate(code)).instance.exports, content);
}

class Detector {
  #kernels;
  #model;
  #modelSize;
  #request;
  #boxes;
  #frame;
  #canvas;

  constructor(kernels, content) {
    this.#kernels = kernels;
    this.#model = aligned(kernels.__heap_base.value, 64);
    this.#modelSize = BigInt(content.length);
    this.#request = aligned(this.#model + content.length, 64);
    this.#boxes = this.#request + 4 * FACTS.request.length;
    this.#frame = aligned(this.#boxes + 4 * FACTS.box.length * FACTS.maxBoxes, 64);
    new Uint8Array(this.#memory(this.#frame)).set(content, this.#model);
    checked(kernels.exdet_check_model(this.#model, this.#modelSize));

    const header = this.#record(FACTS.header, this.#model);
    const product = (factors) => factors.reduce((size, factor) => size * (header[factor] ?? factor), 1);
    const sizes = [4 * FACTS.header.length, ...FACTS.sections.map(product)];
    const text = sizes.reduce((at, size) => at + aligned(size, FACTS.alignment), 0);
    this.classNames = JSON.parse(new TextDecoder().decode(content.subarray(text, text + header.text_bytes))).class_names;
    this.threshold = header.threshold / FACTS.confidenceUnits;
  }

  /** The objects in an ImageData, or in anything that a canvas can draw, best first. */
  detect(source, { minSize, maxSize, threshold } = {}) {
    const { data, width, height } = source.data ? source : this.#pixelsOf(source);
    if (Math.max(width, height) > FACTS.maxSide) throw new RangeError(`a side is over ${FACTS.maxSide} pixels; shrink it`);
    if (!(data.BYTES_PER_ELEMENT === 1 && data.length === 4 * width * height)) {
      throw new TypeError("data must hold width * height pixels of four bytes, RGBA");
    }
    const request = { width, height, pixels: FACTS.rgbx, stride: 4 * width, threshold: -1 };
    if (minSize != null) request.min_size = Math.round(within("minSize", minSize, 1, FACTS.maxSide));
    if (maxSize != null) request.max_size = Math.round(Math.min(within("maxSize", maxSize, minSize ?? 1, Infinity), FACTS.maxSide));
    if (threshold != null) request.threshold = Math.ceil(within("threshold", threshold, 0, 1) * FACTS.confidenceUnits);
    new Int32Array(this.#kernels.memory.buffer, this.#request).set(FACTS.request.map((field) => request[field] ?? 0));

    const job = [this.#model, this.#modelSize, this.#request];
    const workspace = aligned(this.#frame + data.length, 64);
    const size = checked(this.#kernels.exdet_workspace_size(...job));
    new Uint8Array(this.#memory(workspace + size)).set(data, this.#frame);
    const rooms = [workspace, BigInt(size), this.#boxes, BigInt(FACTS.maxBoxes)];
    const count = checked(this.#kernels.exdet_detect(...job, this.#frame, 0, 0, ...rooms));
    return Array.from({ length: count }, (_, index) => {
      const found = this.#record(FACTS.box, this.#boxes + 4 * FACTS.box.length * index);
      return {
        box: [found.left, found.top, found.right, found.bottom].map((edge) => edge / FACTS.boxUnits),
        score: found.confidence / FACTS.confidenceUnits,
        classId: found.class_id,
        label: this.classNames[found.class_id],
      };
    });
  }

  /** Grown to at least this size. */
  #memory(size) {
    const { memory } = this.#kernels;
    if (size > memory.buffer.byteLength) memory.grow(Math.ceil((size - memory.buffer.byteLength) / PAGE_BYTES));
    return memory.buffer;
  }

  #record(fields, at) {
    const words = new Int32Array(this.#kernels.memory.buffer, at, fields.length);
    return Object.fromEntries(fields.map((field, index) => [field, words[index]]));
  }

  #pixelsOf(source) {
    const width = source.videoWidth ?? source.naturalWidth ?? source.displayWidth ?? source.width;
    const height = source.videoHeight ?? source.naturalHeight ?? source.displayHeight ?? source.height;
    if (!(width && height)) throw new TypeError("the source has no picture yet; wait until it has loaded");
    if (this.#canvas?.width !== width || this.#canvas.height !== height) this.#canvas = new OffscreenCanvas(width, height);
    const context = this.#canvas.getContext("2d", { willReadFrequently: true });
    context.fillStyle = `rgb(${Array(3).fill(FACTS.background)})`;
    context.fillRect(0, 0, width, height);
    context.drawImage(source, 0, 0, width, height);
    return context.getImageData(0, 0, width, height);
  }
}

async function bytesOf(source) {
  if (source instanceof ArrayBuffer || source instanceof Uint8Array) return new Uint8Array(source);
  const response = await fetch(source);
  if (!response.ok) throw new Error(`cannot fetch ${source}: status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

function aligned(size, step) {
  return Math.ceil(size / step) * step;
}

function checked(result) {
  if (result < 0) throw new Error(FACTS.failures[result]);
  return Number(result);
}

function within(name, value, low, high) {
  if (typeof value === "number" && value >= low && value <= high) return value;
  throw new RangeError(`${name} is ${value}; it must be a number from ${low} to ${high}`);
}
