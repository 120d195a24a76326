import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright import sync_api as playwright

import exdet
import scenes
from exdet.abi import Step
from exdet.cli import main
from exdet.detections import Detections
from exdet_export.editing import edited
from exdet_trainer.commands import train as train_command
from exdet_trainer.data import Dataset, Photo
from exdet_trainer.evaluation import ModelEvaluation, evaluate, evaluate_model
from exdet_trainer.evaluation.reach import Reach
from exdet_trainer.mining.inspector import descriptors_in, run_until
from exdet_trainer.report import gallery, pictures, save_report, trials
from exdet_trainer.report.mistakes import Cause, examples, false_alarms_of, misses_of
from exdet_trainer.report.verdict import Grade, likely_range, verdict_on

MARKUP = "<img src=x onerror=alert(1)>\"'&{{7*7}}"


def staged(folder, class_names, objects, found, size=(400, 300), photos=1):
    """A result in which each photo has these (class, box) objects and (class, box, confidence) detections."""
    cv2.imwrite(str(folder / "photo.jpg"), cv2.resize(scenes.background(np.random.default_rng(0)), size))
    boxes, class_ids = np.float32([box for _, box in objects]).reshape(-1, 4), np.int32([i for i, _ in objects])
    photo = Photo(folder / "photo.jpg", f"{MARKUP}.jpg", *size, boxes, class_ids, np.zeros(len(boxes), bool))
    columns = (
        np.float32([f[1] for f in found]).reshape(-1, 4),
        np.float32([f[2] for f in found]),
        np.int32([f[0] for f in found]),
    )
    detections = Detections(*columns, exemplar_id=np.zeros(len(found), np.int32))
    dataset = Dataset([replace(photo) for _ in range(photos)], class_names, notes=[MARKUP])
    return ModelEvaluation(evaluate(dataset.photos, [detections] * photos, class_names), dataset, 0.5, Reach(40))


def renamed(detector, names):
    leaves = detector.model["leaves"][..., np.arange(len(names)) % 2]
    return exdet.Detector(edited(detector.model, {"leaves": leaves}, {"class_names": names}))


@pytest.fixture
def muddle(tmp_path):
    """One hit, and one mistake of each cause."""
    hit, weak, confused = [20, 20, 70, 70], [100, 20, 150, 70], [200, 20, 250, 70]
    others = [20, 100, 40, 120], [350, 100, 400, 160], [100, 100, 170, 170]
    found = [(0, hit, 0.99), (1, confused, 0.9), (0, [35, 30, 95, 80], 0.8), (0, [200, 200, 250, 250], 0.7)]
    objects = [(0, box) for box in (hit, weak, confused, *others)]
    return staged(tmp_path, [MARKUP, "tower"], objects, [*found, (0, weak, 0.3)])


def test_mistakes_come_worst_first_with_their_causes(muddle):
    assert [miss.cause for miss in misses_of(muddle)] == [Cause.UNSEEN, Cause.CUT, Cause.CLASS, Cause.SMALL, Cause.WEAK]
    assert [alarm.cause for alarm in false_alarms_of(muddle)] == [Cause.CLASS, Cause.PLACE, Cause.BACKGROUND]


def test_the_page_in_a_browser(trained, muddle, tmp_path, program):
    trained.save_report(tmp_path / "trained.html")
    save_report(tmp_path / "muddle.html", renamed(trained, muddle.dataset.class_names), muddle)
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=program("chromium")).new_page()
        requests, complaints = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))
        tab.goto((tmp_path / "trained.html").as_uri())
        assert tab.inner_text("#ap50") == f"{100 * trained.validation.ap50:.1f}"
        assert re.fullmatch(r"\d+\.\d ms", tab.inner_text("#frame-time"))
        assert tab.locator(".chart").count() == 3
        assert tab.locator("#exemplars figure").count() == min(trained.model.header["stages"], 24)
        assert "stand-in" not in tab.inner_text("#exemplars") and tab.locator("#exemplars .region").count() > 0
        decode = "async e => { const i = new Image(); i.src = e.href.baseVal; await i.decode(); return i.height }"
        assert tab.locator("#exemplars image").first.evaluate(decode) > 50

        tab.goto((tmp_path / "muddle.html").as_uri())
        assert tab.locator("#misses b").all_text_contents() == [MARKUP] * 4 + [f"{MARKUP} 0.30"]
        assert "taken for tower" in tab.inner_text("#misses") and tab.inner_text("#misses h2") == "5 misses"
        assert tab.inner_text(".confusions") == f"{MARKUP} taken for tower, once"
        assert tab.locator("#false-alarms .file").first.inner_text() == f"{MARKUP}.jpg"
        assert tab.locator("img").count() == 0
        assert tab.locator(".chart circle").first.get_attribute("transform") == "translate(50,165)"  # 1 in 6, 1 in 4
        tab.locator(".command").first.click()
        assert tab.evaluate("getSelection().toString()") == tab.locator(".command").first.text_content()
        tab.set_viewport_size({"width": 360, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        assert tab.evaluate("answers.getBoundingClientRect().bottom + scrollY") < 700
        assert tab.locator("#answers > *").count() == 4
        assert complaints == [] and sum(not url.startswith("data:") for url in requests) == 2


def row_of(count, top=20):
    return [[60 * n, top, 60 * n + 50, top + 50] for n in range(count)]


@pytest.mark.parametrize(
    ("objects", "hits", "false_alarms", "photos", "grade"),
    [
        (0, 0, 1, 5, Grade.UNMEASURED),
        (1, 1, 0, 9, Grade.UNSURE),
        (40, 40, 0, 1, Grade.UNSURE),
        (4, 1, 0, 5, Grade.POOR),
        (10, 0, 0, 5, Grade.USELESS),
        (10, 6, 0, 5, Grade.POOR),
        (10, 10, 6, 5, Grade.POOR),
        (10, 8, 1, 5, Grade.FAIR),
        (10, 9, 1, 5, Grade.GOOD),
    ],
)
def test_the_verdict(tmp_path, objects, hits, false_alarms, photos, grade):
    found = [(0, box, 0.9) for box in row_of(hits) + row_of(false_alarms, top=200)]
    result = staged(tmp_path, ["cone"], [(0, box) for box in row_of(objects)], found, photos=photos)
    assert verdict_on(result).grade == grade


def test_wilsons_interval():
    assert likely_range(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_a_class_that_is_never_found_comes_first_has_no_precision_and_spoils_the_verdict(trained, tmp_path):
    objects = [*((0, box) for box in row_of(19)), (1, [0, 100, 50, 150])]
    result = staged(tmp_path, trained.class_names, objects, [(0, box, 0.9) for box in row_of(19)], photos=5)
    save_report(tmp_path / "report.html", trained, result)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert re.findall(r"<td>(\w+)<td>\d+<td>(\S+)<td>(\S+)\s", page)[:2] == [
        ("tower", "0.0", "\N{EN DASH}"),
        ("ring", "100.0", "100.0"),
    ]
    assert Grade.FAIR in page and "misses most of tower" in page and "First save the model" in page


def test_a_parked_car_is_shown_once_with_its_count(tmp_path):
    result = staged(tmp_path, ["car"], [(0, box) for box in row_of(2)], [], photos=30)
    scenes_ = [bytes(range(256))] * 29 + [bytes(range(255, -1, -1))]
    photos = [replace(p, path=tmp_path / f"{n}.jpg", thumbnail=scenes_[n]) for n, p in enumerate(result.dataset.photos)]
    misses = misses_of(replace(result, dataset=replace(result.dataset, photos=photos)))
    assert sorted(repeats for _, repeats in examples(misses, 12)) == [0, 0, 28, 28]


def test_many_classes_and_large_photos_keep_it_small(trained, tmp_path):
    names = [f"class {number}" for number in range(30)]
    corners = [(180 * (n % 20), 190 * (n // 20)) for n in range(300)]
    objects = [(n % 30, [x, y, x + 150, y + 150]) for n, (x, y) in enumerate(corners)]
    found = [((class_id + n % 2) % 30, box, 1 - n / 400) for n, (class_id, box) in enumerate(objects)]
    result = replace(
        staged(tmp_path, names, objects, found, size=(4000, 3000), photos=20), reach=Reach(140, given_size=140)
    )
    save_report(tmp_path / "report.html", renamed(trained, names), result)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert len(page) < 400_000 and all(f"<td>{name}<" in page for name in names)


def test_a_picture_shows_its_box_at_any_size(tmp_path):
    image = np.zeros((3000, 4000, 3), np.uint8)
    image[1000:2000, 1500:2500] = 255
    cv2.imwrite(str(tmp_path / "square.jpg"), image)
    photo = Photo(tmp_path / "square.jpg", "", 4000, 3000, np.empty((0, 4)), np.empty(0), np.empty(0))
    for reach in (40, 1000):
        cut, _ = pictures.cut_out(photo, np.array([1500 - reach, 1000 - reach, 1500 + reach, 1000 + reach]))
        assert np.argwhere(cut[..., 0] > 160).min(axis=0).tolist() == [pictures.SIDE // 2] * 2


def test_an_exemplar_is_shown_the_way_round_that_it_was_learned():
    model = exdet.load("pedestrian").model
    model = edited(model, about={"training": {"settings": {"mirror": True, "turn": True}}})
    patch, inner = gallery._patch_sides(model)
    image = scenes.background(np.random.default_rng(3))
    workspace = run_until(Step.PYRAMID, model, image)
    descriptor = descriptors_in(workspace, model, gallery.around(np.array([[100, 100]]) + patch / 2, inner))
    model = edited(model, {"references": descriptor.reshape(-1, 16)[model["measures"]["region"]]})
    learned = image[100 : 100 + patch[1], 100 : 100 + patch[0]]
    for shown in (learned, learned[:, ::-1], np.rot90(learned)):
        assert np.array_equal(gallery._as_learned(model, 1, shown), learned)


def test_the_error_with_all_exemplars_is_the_models_own(trained, synthetic_set, monkeypatch):
    monkeypatch.setattr(trials, "EXEMPLAR_SECONDS", 1e9)
    result = evaluate_model(trained, synthetic_set)
    errors, photos = trials.errors_by_exemplars(trained, result)
    assert (photos, errors[trained.model.header["stages"]]) == (40, 1 - result.evaluation.ap50)
    assert errors[0] >= 0.5  # the focus of attention alone knows one class of two


def test_eval_writes_it_with_stand_ins_and_spares_its_inputs(trained, tmp_path, capsys):
    labels = scenes.write_coco(tmp_path, range(700, 705), classes=2, name="test.json")
    trained.save(tmp_path / "model.exd")
    command = ["eval", str(tmp_path / "model.exd"), str(labels), "--report"]
    assert main([*command, str(tmp_path / "report.html")]) == 0
    assert re.search(r"on 5 photos.* of 10 objects.*stand-in", (tmp_path / "report.html").read_text("utf-8"), re.S)
    assert main([*command, str(labels)]) == 1
    assert "one of the input files" in capsys.readouterr().err


def test_a_report_that_cannot_be_written_does_not_cost_the_model(trained, synthetic_set, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(train_command, "train", lambda *_, **__: trained)
    (tmp_path / "blocked.html").mkdir()
    for name in ("blocked", "free"):
        assert main(["train", str(synthetic_set), "-o", str(tmp_path / f"{name}.exd")]) == 0
        assert exdet.load(tmp_path / f"{name}.exd").class_names == ["ring", "tower"]
    assert "the model is saved, but has no report: cannot write" in capsys.readouterr().err
    assert "What to try next" in (tmp_path / "free.html").read_text("utf-8")


def test_with_no_photos_held_out_it_still_shows_the_exemplars(trained, tmp_path):
    nothing = ModelEvaluation(evaluate([], [], trained.class_names), Dataset([], trained.class_names), 0.5, Reach(40))
    save_report(tmp_path / "report.html", trained, nothing, trained_on=trained.photos)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert 'id="exemplars"' in page and 'id="ap50"' not in page and Grade.UNMEASURED in page
    assert 'id="misses"' not in page and 'id="wrong-photos"' not in page
