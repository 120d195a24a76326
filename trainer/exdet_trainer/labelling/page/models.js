// How good the proposals are, training the final model, and watching either on the source.

import { $, counted, make, say } from "./dom.js";
import { pause, request } from "./server.js";

const CURVE = [140, 44], FRAME_MILLISECONDS = 40;

export function showProposals({ assistant, first_photos: [labelled, needed] }) {
  const quality = assistant?.quality;
  $("#learning").hidden = !(assistant ? assistant.is_learning : labelled >= needed);
  $("#warming").hidden = Boolean(assistant);
  $("#quality").hidden = !quality;
  $("#verdict").hidden = typeof quality?.has_levelled !== "boolean";
  $("#pips").replaceChildren(...Array.from({ length: needed }, (_, at) => make("i", { class: at < labelled ? "full" : "" })));
  if (!assistant) {
    const left = needed - labelled;
    return say("#measure", left > 0 ? `Label ${counted(left, labelled ? "more picture" : "picture")}, and a model starts to propose the boxes for you.` : "The first model is on its way. Carry on meanwhile.");
  }
  if (!quality) return say("#measure", `Learned from ${counted(assistant.photos, "picture")}. Each one that you confirm now tests it first.`);
  say("#score strong", String(Math.round(100 * quality.ap50)));
  say(
    "#measure",
    `On ${counted(quality.photos, "picture")} that it had not learned from, it found ${quality.found} of ` +
      `${counted(quality.objects, "object")}, with ${counted(quality.false_alarms, "false alarm")}.`,
  );
  say("#verdict", quality.has_levelled ? "More labels have stopped helping. This is a good time to train." : "More labels should still help.");
  $("#verdict").classList.toggle("enough", quality.has_levelled === true);
  const [width, height] = CURVE, { history } = quality;
  const points = history.map((value, at) => [(width * at) / Math.max(history.length - 1, 1), height * (1 - value)]);
  $("#curve").toggleAttribute("hidden", points.length < 2);
  if (points.length < 2) return;
  $("#curve polyline").setAttribute("points", points.join(" "));
  $("#curve polygon").setAttribute("points", [[0, height], ...points, CURVE].join(" "));
  for (const [axis, name] of ["cx", "cy"].entries()) $("#curve circle").setAttribute(name, points.at(-1)[axis]);
}

export function showFinal({ final, model, classes, least_objects, assistant, counts, is_reading }) {
  const missing = least_objects - classes.reduce((sum, [, count]) => sum + count, 0);
  const isCopying = is_reading && !counts.new; // a labelled set comes in before any new picture
  const sentences = (final?.lines ?? []).map((line) => line[0].toUpperCase() + line.slice(1).replace(/\.?$/, "."));
  let text = `Trains the full model on all your labels, and saves it as ${model}.`;
  if (final?.is_running) text = `Training ${model}. You can go on labelling.`;
  else if (isCopying) text = "You can train once the labelled pictures are read.";
  else if (final) text = [...(final.is_saved ? [`Saved ${model} and its report.`] : []), ...sentences].join("\n");
  else if (missing > 0) text = `Label ${counted(missing, "more object")}, and you can train ${model}.`;
  say("#outcome", text);
  $("#outcome").classList.toggle("trouble", Boolean(final && !final.is_running && !final.is_saved));
  $("#progress").hidden = !final?.is_running;
  if (final?.share) $("#progress").value = final.share;
  else $("#progress").removeAttribute("value");
  $("#train").disabled = missing > 0 || isCopying || Boolean(final?.is_running);
  $("#train").classList.toggle("primary", Boolean(assistant?.quality?.has_levelled && !final));
  say("#train", final?.is_saved ? "Train again" : "Train and save");
  $("#watch").disabled = !assistant && !final?.is_saved;
}

export async function watch({ sources, final, model }) {
  const canvas = $("#cinema canvas"), choice = $("#cinema select");
  say("#cinema h2", final?.is_saved ? model : "The model behind the proposals");
  choice.replaceChildren(...sources.map((name) => make("option", {}, name)));
  choice.hidden = sources.length < 2;
  $("#cinema").showModal();
  while ($("#cinema").open) {
    const due = pause(FRAME_MILLISECONDS);
    try {
      const frame = await createImageBitmap(await (await request("watch", { source: choice.selectedIndex })).blob());
      Object.assign(canvas, { width: frame.width, height: frame.height }).getContext("2d").drawImage(frame, 0, 0);
      frame.close();
      say("#cinema p", "");
    } catch (error) {
      say("#cinema p", error.message);
      await pause(1000);
    }
    await due;
  }
}
