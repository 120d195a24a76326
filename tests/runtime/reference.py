"""Every step of detection with the default descriptor, written the slow and obvious way."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REJECTED = -32768


def halved(plane):
    plane = plane[: len(plane) & -2, : plane.shape[1] & -2]
    rows = (plane[::2] + plane[1::2] + 1) // 2
    return (rows[:, ::2] + rows[:, 1::2]) // 2


def ycbcr(bgr):
    blue, green, red = np.moveaxis(bgr[: len(bgr) & -2, : bgr.shape[1] & -2].astype(int), 2, 0)
    luma = (77 * red + 150 * green + 29 * blue + 128) // 256
    colours = [((halved(plane) - halved(luma)) * gain + 64) // 128 + 128 for plane, gain in ((blue, 72), (red, 91))]
    return [luma, *colours]


def pyramid(bgr, octaves):
    result = [ycbcr(bgr)]
    while len(result) < octaves:
        result.append([halved(plane) for plane in result[-1]])
    return result


def channels(luma, cb, cr):
    """(8, height, width), cut to even sides."""
    padded = np.pad(luma, 1, "edge")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    diagonal = np.minimum(abs(dx), abs(dy))
    edges = [abs(dx) - diagonal, abs(dy) - diagonal, diagonal * (dx * dy < 0), diagonal * (dx * dy > 0)]
    fine = np.array([*edges, np.maximum(abs(dx), abs(dy)), luma])[:, : 2 * len(cb), : 2 * cb.shape[1]]
    return np.concatenate([fine, np.array([cb, cr]).repeat(2, axis=1).repeat(2, axis=2)])


def logarithm(values):
    """16 steps to a doubling, in straight lines between the powers of two."""
    exponent = np.floor(np.log2(values)).astype(int)
    return 16 * exponent + (16 * values >> exponent)


def cells(planes, cell, pad_x, pad_y):
    """(17, rows, columns): cells, their 2x2 blocks and zeros, with the edges repeated."""
    values, area = channels(*planes), cell * cell
    rows, columns = values.shape[1] // cell, values.shape[2] // cell
    sums = values[:, : rows * cell, : columns * cell].reshape(8, rows, cell, columns, cell).sum(axis=(2, 4))
    colours = np.clip((sums[6:] - 128 * area) * (256 // area) // 256 + 64, 0, 127)
    single = np.concatenate([logarithm(sums[:6] + 2 * area) - logarithm(2 * area), colours])
    single = np.pad(single, [(0, 0), (pad_y, pad_y + 1), (pad_x, pad_x + 1)], "edge")
    tall = (single[:, :-1] + single[:, 1:] + 1) // 2
    blocks = (tall[..., :-1] + tall[..., 1:] + 1) // 2
    return np.concatenate([single[:, :-1, :-1], blocks, 0 * blocks[:1]])


def stages_of(model, window_id):
    first = model["windows"]["cascade_stages"][:window_id].sum()
    return slice(first, first + model["windows"]["cascade_stages"][window_id])


def window_scores(model, window_id, grid):
    """Each window's sum of votes, on cells that are padded by the window's overhang."""
    window, own = model["windows"][window_id], stages_of(model, window_id)
    windows = sliding_window_view(grid, (window["height"], window["width"]), axis=(1, 2))
    scores, alive = 0, True
    for stage, stumps in zip(model["cascade_stages"][own], model["stumps"][own], strict=True):
        for plane_a, y_a, x_a, plane_b, y_b, x_b, split, vote in stumps.tolist():
            scores = scores + vote * (windows[plane_a, ..., y_a, x_a] - windows[plane_b, ..., y_b, x_b] > split)
        alive = alive & (scores >= stage["reject_below"])
    return np.where(alive, scores, REJECTED)


def area(box):
    return (box[2] - box[0]) * (box[3] - box[1])


def intersection(a, b):
    return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)


def iou_exceeds(a, b, share):
    return 1024 * intersection(a, b) > share * (area(a) + area(b) - intersection(a, b))


def admitted(model, offers, limit, most_offers):
    """Of (box, score, each class's score), those that are judged, best first."""
    header, kept = model.header, []
    for offered, offer in enumerate(sorted(offers, key=lambda offer: -offer[1])):
        share = header["proposal_iou"]
        if len(kept) >= limit or offered >= most_offers:
            if not (offer[1] >= model["crowd_score"]).any():
                break
            share = min(share, header["nms_iou"], 1023)
        if not any(iou_exceeds(offer[0], other[0], share) for other in kept):
            kept.append(offer)
    return kept


def cascade_proposals(model, scans):
    """From each scan's (window_id, cell in pixels of the frame, scores)."""
    peaks = []
    for window_id, cell, scores in scans:
        width, height, object_width, object_height, overhang_x, overhang_y, _, _ = model["windows"][window_id].tolist()
        even_odds = int(model["cascade_stages"][stages_of(model, window_id)][-1]["even_odds"])
        around = sliding_window_view(np.pad(scores, 1, constant_values=REJECTED), (3, 3)).reshape(*scores.shape, 9)
        for y, x in np.argwhere((scores >= 0) & (around.argmax(axis=2) == 4)).tolist():
            left = cell * (16 * (x - overhang_x) + (16 * width - object_width) // 2)
            top = cell * (16 * (y - overhang_y) + (16 * height - object_height) // 2)
            box, score = [left, top, left + cell * object_width, top + cell * object_height], scores[y, x] - even_odds
            peaks.append((box, int(score), np.full(model.header["classes"], score)))
    limit = min(64 + sum(scores.size for _, _, scores in scans) // 48, 8192)
    return admitted(model, peaks, limit, 4 * limit)


def scaled_to_frame(model, size, width, height):
    short = min(width, height)
    side = math.isqrt(short * min(max(width, height), 4 * short))
    return next(((size * side + own // 2) // own for own in model["frame_side"].tolist()), size)


def default_min_size(model, width, height):
    return max(scaled_to_frame(model, model.header["min_size"], width, height), 1)


def channels_step(model, width, height, min_size):
    usual = scaled_to_frame(model, int(model["channels"]["step"][0]), width, height)
    default = default_min_size(model, width, height)
    step = usual * (65536 * min_size // default) // 65536 if min_size < default else max(usual, 64 * min_size)
    return max(step, 1024)


def channels_input(octaves, step):
    centre = 2048 * np.array(octaves[0][0].shape)
    luma, colours = cut(octaves, centre, np.array([step, step]), 2 * ((centre + step // 2) // step))
    return positions(((luma - 128) * 16 + 16) // 32, colours)


def channels_proposals(model, tensors, size, step, min_size, max_size):
    """`size` is the frame's even height and width."""
    strides, own, offers, nearnesses = [1], model["channels"][0], [], []
    for layer in model["channel_layers"]:
        strides.append(strides[-1 - layer["back"]] * int(layer["stride"]))
    middle, inputs = 2048 * np.tile(size[::-1], 2), np.tile(tensors[0].shape[1::-1], 2)
    for level, stride in list(zip(tensors, strides, strict=True))[-own["levels"] :]:
        scores = level[..., 4 : 4 + model.header["classes"]] - 80
        for y, x in np.argwhere(scores.max(axis=2) >= own["propose_from"]):
            outwards = np.rint(256 * (2 ** (level[y, x, :4] / 20 - 1.5) - 0.5)).astype(int) * (-1, -1, 1, 1)
            from_middle = 256 * ((2 * np.array([x, y, x, y]) + 1) * stride - inputs) + 2 * stride * outwards
            box = (np.clip(middle + from_middle * step // 256, 0, 2 * middle) // 256).tolist()
            if box[2] > box[0] and 0.75 * min_size <= (box[3] - box[1]) / 16 <= 1.25 * (max_size or math.inf):
                offers.append((box, int(scores[y, x].max()), scores[y, x]))
                nearnesses.append(level[y, x, [2, 3, 0, 1]] - level[y, x, :4])

    def voted(box):
        sums, votes = 0, 0
        for (other, score, _), nearness in zip(offers, nearnesses, strict=True):
            if score >= -32 and iou_exceeds(box, other, 614):
                vote = 1 + np.clip(score + 32 + 2 * nearness, 0, 127) ** 2 // 32
                sums, votes = sums + vote * other, votes + vote
        return (sums // votes).tolist()

    taken = admitted(model, offers, own["proposals"], 16 * own["proposals"])
    return [(voted(box) if score >= -32 else box, score, scores) for box, score, scores in taken]


def resampled(plane, centre, steps, shape):
    """Bilinear, at sixteenths of a pixel. `centre` and `steps` are (y, x) in 4096ths."""
    y, x = (
        np.clip(middle - 2048 - (count - 1) * step // 2 + np.arange(count) * step, 0, max((side - 1) * 4096 - less, 0))
        for middle, step, count, side, less in zip(centre, steps, shape, plane.shape, (1, 0), strict=True)
    )
    padded, down, across = np.pad(plane, (0, 1), "edge"), (y // 256 % 16)[:, None], x // 256 % 16
    rows = padded[y // 4096] * (16 - down) + padded[y // 4096 + 1] * down
    return (rows[:, x // 4096] * (16 - across) + rows[:, x // 4096 + 1] * across + 128) // 256


def cut(octaves, centre, steps, shape):
    """Brightness, and the two colours at half its size."""
    octave = next((n for n in range(len(octaves)) if abs(steps).sum() >> n < 3.5 * 4096), len(octaves) - 1)
    luma, *colours = octaves[octave]
    halves = [resampled(plane, centre >> octave + 1, steps >> octave, np.array(shape) // 2) for plane in colours]
    return resampled(luma, centre >> octave, steps >> octave, shape), halves


def positions(luma, colours):
    colours = [((plane - 128) * 24 + 16) // 32 for plane in colours]
    return np.clip(
        np.dstack([luma[::2, ::2], luma[::2, 1::2], luma[1::2, ::2], luma[1::2, 1::2], *colours]) + 64, 0, 127
    )


def patch(header, octaves, box, mirrored):
    height, width = header["patch_height"], header["patch_width"]
    centre = 128 * np.array([box[1] + box[3], box[0] + box[2]])
    inner = height - 2 * header["patch_margin_y"], width - 2 * header["patch_margin_x"]
    steps = 256 * np.array([box[3] - box[1], box[2] - box[0]]) // inner
    luma, colours = cut(octaves, centre, steps * (1, -1 if mirrored else 1), (height, width))
    luma -= luma.sum() // luma.size
    return positions((luma * max(640 // (abs(luma).sum() // luma.size + 3), 1) + 16) // 32, colours)


def tensors_of(records, weights, words, grid):
    """The input, then each layer's output."""
    tensors, weights = [grid], weights.astype(int)
    for kernel, operation, _, stride, back, skip, _, padding, outputs, shift in records.tolist():
        source = tensors[-1 - back]
        padded = np.pad(source, [(padding, padding), (padding, padding), (0, 0)])
        windows = sliding_window_view(padded, (kernel, kernel, source.shape[2]))[::stride, ::stride, 0]
        together, terms = (2, 4, 1)[operation], kernel * kernel * (1 if operation == 2 else source.shape[2])
        filters = weights[: terms * outputs].reshape(-1, terms // together, 16, together).transpose(1, 3, 0, 2)
        filters, windows = filters.reshape(terms, outputs), windows.reshape(*windows.shape[:2], terms, -1)
        sums = (windows * filters).sum(axis=2) if operation == 2 else windows[..., 0] @ filters
        count = outputs * (1 if operation == 0 else 6 if skip else 4)
        if operation == 0:
            scaled = (sums + words[:count]).astype(np.int16) >> shift
        else:
            biases, gains, *skip_gains = words[:count].view(np.int32).reshape(-1, outputs)
            scaled = (sums + biases) * gains
            if skip:
                times = 1 if tensors[skip].shape == scaled.shape else 2
                enlarged = tensors[skip].repeat(times, axis=0).repeat(times, axis=1)
                scaled += enlarged[: len(scaled), : scaled.shape[1]] * skip_gains[0]
            scaled = scaled.astype(np.int32) >> 14
        tensors.append(np.clip(scaled, 0, 127).astype(int))
        weights, words = weights[terms * outputs :], words[count:]
    return tensors


def descriptor(model, grid):
    return tensors_of(model["layers"], model["weights"], model["factors"], grid)[-1].ravel()


def exemplar_stages(model, described):
    """Each class's score and the distance to each exemplar that was met, or None on a rejection."""
    measures = model["measures"]
    chosen = measures["channels"][:, None] >> np.arange(16) & 1
    distances = (abs(described.reshape(-1, 16)[measures["region"]] - model["references"]) * chosen).sum(axis=1)
    scores, from_exemplars, measured, grown = np.zeros(model.header["classes"], int), {}, 0, 0
    for index, stage in enumerate(model["stages"]):
        own, trees = slice(measured, measured + stage["measures"]), range(grown, grown + stage["trees"])
        measured, grown = own.stop, trees.stop
        if (
            stage["parent"] >= 0
            and not stage["nearest"] <= from_exemplars.get(stage["parent"], -1) <= stage["farthest"]
        ):
            continue
        from_exemplars[index], sums = int(distances[own] @ measures["in_prototype"][own]), 0 * scores
        for tree in trees:
            node, nodes = 0, model["nodes"][tree].tolist()
            while node < 7:
                node = 2 * node + (2 if distances[nodes[node][0]] > nodes[node][1] else 1)
            sums += model["leaves"][tree, node - 7]
        scores += np.where(sums >= 0, stage["vote"], -stage["vote"]) if stage["vote"] else sums
        if scores.max() < stage["reject_below"]:
            return None
    return scores, from_exemplars


def regressed(model, described, box, mirrored):
    shares = np.clip(model["box_weights"] @ described + model["box_biases"] >> model.header["box_shift"], -400, 400)
    if mirrored:
        shares = shares[[2, 1, 0, 3]] * (-1, 1, -1, 1)
    moved = box + shares * np.tile([box[2] - box[0], box[3] - box[1]], 2) // 1024
    return [*moved[:2].tolist(), *np.maximum(moved[2:], moved[:2] + 1).tolist()]


def nearest_exemplar(model, from_exemplars, box, class_id):
    aspect = min(256 * (box[2] - box[0]) // (box[3] - box[1]), 65536)
    costs = []
    for index, distance in from_exemplars.items():
        own_class, own_aspect, weight = model["stages"][["class_id", "aspect", "distance_weight"]][index].tolist()
        shape = 1024 * abs(aspect - own_aspect) // (aspect + own_aspect)
        costs += [(own_class != class_id, distance * weight // 4096 + shape, index)] if weight else []
    return min(costs)[2] if costs else 0


def judged(model, octaves, box, priors):
    """The fields of an `abi.BOX`, or None."""
    header, passes = model.header, []
    for mirrored in (False, bool(header["rescore_mirrored"])):
        described = descriptor(model, patch(header, octaves, box, mirrored))
        if (outcome := exemplar_stages(model, described)) is None:
            return None
        passes.append(outcome[0])
        box, means = regressed(model, described, box, mirrored), sum(passes) // len(passes)
        totals = means + priors * header["proposal_weight"] // 16
        ceilings = np.max(priors) * header["proposal_weight"] // 16 + model["stage_limit"]
        score = int(np.clip(min([totals.max(), *ceilings]), -8192, 8191))
        if score < header["rescore_from"]:
            break
    confidence = int(np.interp(score, np.arange(-8192, 8193, 128), model["confidence"]))
    class_id = int(totals.argmax())
    return [*box, score, confidence, class_id, nearest_exemplar(model, outcome[1], box, class_id)]


def suppressed(model, boxes, width, height):
    header = model.header

    def is_duplicate(box, better):
        if box[6] != better[6]:
            return iou_exceeds(box, better, max(header["nms_iou"], 614))
        covered = 1024 * intersection(box, better) > header["nms_containment"] * min(area(box), area(better))
        return covered or iou_exceeds(box, better, header["nms_iou"])

    kept, final = [], []
    for box in sorted(boxes, key=lambda box: -box[4]):
        if not any(is_duplicate(box, better) for better in kept):
            kept.append(box)
    for box in kept:
        voters = np.array([other for other in boxes if other[6] == box[6] and iou_exceeds(box, other, 614)])
        voters = np.array([box]) if len(model["stage_limit"]) else voters
        votes, edges = 1 + voters[:, 5] // 65536, np.clip(voters[:, :4], 0, [16 * width, 16 * height] * 2)
        final.append([*(votes @ edges // votes.sum()).tolist(), *box[4:]])
    return [box for box in final if area(box) > 0]
