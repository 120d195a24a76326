"""The loader refuses whatever the kernels could not run safely."""

import json
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exdet
from exdet import Detector, ExdetError
from exdet.clutter import clutter
from exdet.layout import HEADER, LAYER, MAX_FILE_BYTES, RUN_WEIGHT, TAG, TAGGED_SECTIONS, Descriptor, Operation
from exdet.model import Model
from exdet_export.editing import edited
from export.graph.random_models import KINDS, random_detector, records
from runtime.bounds import CheckedKernels, sealed

FRAME = clutter(0, 70, 50)
examples = settings(max_examples=300, deadline=None, derandomize=True, database=None)
sound = st.builds(
    lambda seed, kind: random_detector(seed, *KINDS[kind]).model,
    st.integers(0, 9),
    st.sampled_from([*KINDS, "channels"]),
)
edge_values = st.sampled_from([-(2**31), -1, 0, 1, 2, 15, 16, 17, 64, 65, 255, 256, 65535, 65536, 2**31 - 1])


@pytest.fixture(scope="module")
def checked():
    return CheckedKernels()


def refused_or_safe(checked, content):
    try:
        Model(content)
    except ExdetError as error:
        assert "\n" not in str(error)
    checked.detect(content, FRAME)


@examples
@given(sound, st.data())
def test_any_cut_is_refused(model, data):
    with pytest.raises(ExdetError, match=r"cut short|not an exdet model"):
        Model(model.content.tobytes()[: data.draw(st.integers(0, model.content.size - 1))])


@examples
@given(sound, st.data(), st.integers(1, 255))
def test_any_changed_byte_is_refused(model, data, change):
    content = model.content.copy()
    content[data.draw(st.integers(0, content.size - 1))] ^= change
    with pytest.raises(ExdetError):
        Model(content.tobytes())


@examples
@given(st.binary(max_size=400))
def test_foreign_bytes_are_refused(tail):
    for content in (tail, sealed(b"EXD\x1a\1\0\0\0" + bytes(8) + tail)):
        with pytest.raises(ExdetError):
            Model(content)


@examples
@given(sound, st.data())
def test_any_field_with_a_right_checksum_is_refused_or_safe(checked, model, data):
    content = model.content.copy()
    tables = [np.frombuffer(content, HEADER, 1)]
    for section in model.sections.values():
        if section.dtype.names and section.size:
            tables.append(
                np.frombuffer(content, section.dtype, section.size, section.ctypes.data - model.address.value)
            )
    for _ in range(data.draw(st.integers(1, 3))):
        table = tables[data.draw(st.integers(0, len(tables) - 1))]
        column = table[data.draw(st.sampled_from(table.dtype.names))]
        column[data.draw(st.integers(0, len(column) - 1))] = np.int64(data.draw(edge_values)).astype(column.dtype)
    refused_or_safe(checked, sealed(content.tobytes()))


@examples
@given(
    sound,
    st.integers(0, 70),
    st.integers(0, 70),
    st.sampled_from([(), (3,), (4,)]),
    st.integers(0, 40),
    st.integers(0, 3),
)
def test_no_frame_size_reaches_out_of_range(checked, model, width, height, depth, min_size, threads):
    frame = np.random.default_rng(0).integers(256, size=(height, width, *depth), dtype=np.uint8)
    assert checked.detect(model.content.tobytes(), frame, min_size, threads) >= 0


def test_the_checks_see_a_stray_access(checked, person, photo):
    content = person.model.content.tobytes()
    assert checked.detect(content, photo[:200]) == len(person(photo[:200], threshold=0))
    with pytest.raises(AssertionError, match="out of range"):
        checked.detect(content, photo[:200], rows=202)


def test_a_newer_version_says_so(person):
    content = bytearray(person.model.content)
    content[4] += 1
    with pytest.raises(ExdetError, match="newer exdet"):
        Model(bytes(content))


def test_an_unknown_section_is_of_a_newer_version(person):
    unknown = np.array((len(TAGGED_SECTIONS), 1, 0, 0), TAG).tobytes() + bytes(16)
    with pytest.raises(ExdetError, match="newer exdet"):
        Model(sealed(person.model.content.tobytes() + unknown))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("inputs", [(0, 1, 4), (2, 3, 7), (0, 2, 6), (1, 3, 5)])
def test_weights_that_could_overflow_on_some_processor_are_refused(sign, inputs):
    model = random_detector(1, Descriptor.LEARNED).model
    layers = model["layers"].copy()
    layers["run"] = 2

    def with_sum(total):
        weights = np.zeros_like(model["weights"])
        weights[[64 * (at // 4) + at % 4 for at in inputs]] = sign * np.array([100, 100, total - 200])
        return edited(model, {"layers": layers, "weights": weights})

    assert with_sum(RUN_WEIGHT)["layers"]["operation"][0] == Operation.DENSE
    with pytest.raises(ExdetError, match="not a valid model"):
        with_sum(RUN_WEIGHT + 1)


def test_the_checksum_is_zlibs(person):
    assert person.model.header["checksum"] == zlib.crc32(person.model.content[16:])


@pytest.mark.parametrize(
    "change",
    [{"class_names": []}, {"class_names": [1]}, {"class_names": ["\x1b[2J"]}, {"exemplars": []}, {"training": 3}],
    ids=json.dumps,
)
def test_a_wrong_description_is_refused(person, change):
    model = person.model
    with pytest.raises(ExdetError, match="description is damaged"):
        Model.assemble(model.header, model.sections, {**model.about, **change})


def test_filters_that_would_stall_a_frame_are_refused():
    model = random_detector(0, Descriptor.LEARNED).model

    def with_outputs(outputs):
        layers = records(
            LAYER, 4, kernel=(2, 3, 1, 1), stride=(1, 1, 2, 2), padding=(0, 1, 0, 0), outputs=(outputs, outputs, 16, 16)
        )
        sizes = {"weights": 24 * outputs + 9 * outputs**2 + 16 * outputs + 256, "factors": 2 * outputs + 32}
        sections = {name: np.zeros(size) for name, size in {**sizes, "box_weights": (4, 32 * 32 * 16)}.items()}
        header = {**model.header, "patch_width": 256, "patch_height": 256}
        return Model.assemble(header, {**model.sections, **sections, "layers": layers}, model.about)

    assert Detector(with_outputs(16)).class_names == model.class_names
    with pytest.raises(ExdetError, match="not a valid model"):
        with_outputs(256)


def test_saving_and_loading(trained, tmp_path):
    trained.save(tmp_path / "new folder" / "é.exd")
    assert exdet.load(tmp_path / "new folder" / "é.exd").model.content.tobytes() == trained.model.content.tobytes()


def test_files_that_are_not_models(tmp_path):
    (tmp_path / "empty.exd").touch()
    with (tmp_path / "huge.exd").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    for name, message in [
        ("none.exd", "one of .*person"),
        (".", "cannot read"),
        ("empty.exd", "not an exdet model"),
        ("huge.exd", "at most 64 MiB"),
    ]:
        with pytest.raises(ExdetError, match=message) as error:
            exdet.load(tmp_path / name)
        assert str(tmp_path) in str(error.value)
