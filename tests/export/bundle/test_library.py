"""Each device's library, called from C, gives exactly this machine's boxes. qemu stands in for the processors."""

import functools
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import exdet_trainer
from exdet.abi import Failure
from exdet.clutter import clutter
from exdet.frames import as_frame
from exdet.scanner import Scanner
from exdet_export.bundle import export_bundle
from exdet_export.editing import edited
from exdet_trainer.options.methods import METHODS
from export.graph.random_models import KINDS, random_detector
from runtime.bounds import sealed
from runtime.photographs import lenient, photograph
from scenes import draw_object, scene

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the cross compilers are those of x86-64")
# The target, the library's folder, the prefix of its GNU tools, and how to run on the least processor that should do.
PROCESSORS = {
    "aarch64": ("pi4", "", "aarch64-linux-gnu-", "qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu"),
    "sdot": ("pi4", "dotprod", "aarch64-linux-gnu-", "qemu-aarch64 -cpu cortex-a76 -L /usr/aarch64-linux-gnu"),
    "armv7": ("armv7", "", "arm-linux-gnueabihf-", "qemu-arm -cpu cortex-a7 -L /usr/arm-linux-gnueabihf"),
    "sse": ("x86-64", "", "", "qemu-x86_64 -cpu Nehalem"),
    "avx2": ("x86-64", "glibc-hwcaps/x86-64-v3", "", "qemu-x86_64 -cpu Haswell"),
}
# qemu lacks these instructions, so runtime/test_steps.py runs them where the machine has them.
LIBRARIES = PROCESSORS | {folder: ("x86-64", folder, "", "") for folder in ("avx-vnni", "avx512-vnni")}
every_library = pytest.mark.parametrize("processor", LIBRARIES)
every_processor = pytest.mark.parametrize("processor", PROCESSORS)


@pytest.fixture(scope="module")
def call(bundle, program, tmp_path_factory):
    """Run the C caller; its lines as numbers."""
    folder = tmp_path_factory.mktemp("caller")

    @functools.cache
    def command(processor):
        target, own_folder, tools, emulator = PROCESSORS[processor]
        made, source = bundle(target)[1].parent, Path(__file__).with_name("caller.c")
        flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread", f"-I{made}", f"-L{made}"]
        linking = [
            "-lexdet",
            f"-Wl,-rpath,{made if 'hwcaps' in own_folder else made / own_folder}",
            "-o",
            folder / processor,
        ]
        subprocess.run([program(f"{tools}gcc"), *flags, source, *linking], check=True)
        return [program(emulator.split()[0]), *emulator.split()[1:], folder / processor]

    def call(processor, content, frame, min_size=0, threads=1, mistake=""):
        (folder / "model").write_bytes(content)
        frame.tofile(folder / "frame")
        words = map(str, (folder / "model", folder / "frame", *frame.shape[1::-1], min_size, threads, mistake))
        output = subprocess.run([*command(processor), *words], capture_output=True, check=True, timeout=120).stdout
        return [tuple(map(int, line.split())) for line in output.splitlines()]

    return call


def agreed(call, processor, model, frame, min_size=0, threads=1):
    scanner = Scanner()
    scanner.begin(model, as_frame(frame, "bgr"), min_size, 0, 0)
    scanner.work()
    boxes = scanner.boxes().tolist()
    assert call(processor, model.content, frame, min_size, threads) == boxes
    return len(boxes)


@every_processor
def test_photographs(call, processor, person):
    cases = (photograph("astronaut")[::2, ::2].copy(), 60, 3), (photograph("chelsea")[:171, 100:333].copy(), 0, 1)
    assert sum(agreed(call, processor, person.model, *case) for case in cases) > 3


@every_processor
def test_two_classes(call, processor, trained):
    assert agreed(call, processor, trained.model, scene(100, 2, 333, 241, objects=3)[0]) >= 2


@every_processor
def test_learned_channels(call, processor, trained_channels):
    assert agreed(call, processor, trained_channels.model, scene(100, 2, 333, 241, objects=3)[0], threads=3) >= 2


@pytest.mark.parametrize("method", [name for name in METHODS if name != "default"])
def test_the_other_methods(call, synthetic_set, method):
    model = exdet_trainer.train(
        synthetic_set, method=method, effort=0.02, exemplars=3, candidates=4, progress=False
    ).model
    frame = photograph("coffee")[100:230, 200:371].copy()
    draw_object(frame, 0, (90, 40, 150, 100), np.random.default_rng(0))
    assert all(agreed(call, processor, lenient(model), frame) > 1 for processor in PROCESSORS)


@every_processor
@pytest.mark.parametrize("kind", KINDS)
def test_random_models(call, processor, kind):
    frames = photograph("astronaut")[100:171, 200:303].copy(), clutter(0, 57, 90)
    models = [random_detector(seed, *KINDS[kind]).model for seed in range(9 if kind == "channels" else 3)]
    assert sum(agreed(call, processor, model, frames[at % 2], 0, 1 + at % 3) for at, model in enumerate(models)) > 10


@pytest.mark.parametrize("processor", ["armv7", "sse"])
def test_mistakes_return_a_code(call, processor, person):
    content, frame = person.model.content.tobytes(), clutter(0, 200, 150)
    no_classes = sealed(content[:16] + bytes(4) + content[20:])
    for failure, given, mistake in [
        (Failure.NOT_A_MODEL, b"a text file", ""),
        (Failure.WRONG_LENGTH, content[:-16], "unchecked"),
        (Failure.WRONG_CHECKSUM, content[:-1] + b"\1", ""),
        (Failure.INVALID_MODEL, no_classes, "unchecked"),
        (Failure.INVALID_REQUEST, content, "stride"),
        (Failure.INVALID_REQUEST, content, "unaligned"),
        (Failure.SHORT_WORKSPACE, content, "short"),
    ]:
        assert call(processor, given, frame, mistake=mistake) == [(failure,)]


def test_cpp_links_through_the_header(bundle, program, tmp_path):
    made = bundle("x86-64")[1].parent
    command = [
        "-x",
        "c++",
        "-Wall",
        "-Werror",
        Path(__file__).with_name("caller.c"),
        f"-I{made}",
        f"-L{made}",
        "-lexdet",
    ]
    subprocess.run([program("g++"), *command, "-o", tmp_path / "caller"], check=True)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_header_names_the_classes(trained, program, tmp_path, language):
    names = ['a "b" \\ */ ??/', "猫1 é"]
    edited(trained.model, about={"class_names": names}).save(tmp_path / "pets.exd")
    header = export_bundle(tmp_path / "pets.exd", "pi4", tmp_path)[1]
    source = """#include <stdio.h>
        #include "exdet.h"
        static const char *const names[] = EXDET_CLASS_NAMES;
        int main(void) { puts(EXDET_MODEL_FILE); for (int i = 0; i < EXDET_CLASS_COUNT; i++) puts(names[i]); }"""
    flags = ["-x", language, "-trigraphs", "-Wall", "-pedantic", "-Werror", f"-I{header.parent}", "-"]
    subprocess.run([program("g++"), *flags, "-o", tmp_path / "names"], input=source.encode(), check=True)
    assert subprocess.check_output(tmp_path / "names").decode().splitlines() == ["pets.exd", *names]


def inspected(bundle, program, processor, *options):
    target, folder, tools, _ = LIBRARIES[processor]
    library = bundle(target)[1].parent / folder / "libexdet.so"
    return subprocess.check_output([program(f"{tools}objdump"), *options, library], text=True)


@every_library
def test_a_library_needs_no_symbol_and_no_other_library(bundle, program, processor):
    table = inspected(bundle, program, processor, "-T", "-p")
    assert "exdet_detect" in table
    assert not re.search(r"\*UND\*|NEEDED", table)


# An instruction of each hot loop: the pyramid, the integral image, the stumps, the patches and the filters.
HOT = {
    "aarch64": [r"ld3\s+{v\S+16b", r"uadalp\s", r"cmgt\s+v\d+\.16b", r"tbl\s", r"smlal2?\s+v\d+\.8h"],
    "armv7": [r"vld3\.8", r"vpad[ad]l\.u8", r"vcgt\.s8\s+q", r"vtbl\.8", r"vmlal\.s8"],
    "sse": [r"\spavgb", r"\spminub", r"\spcmpgtb", r"\spshufb", r"\spmaddubsw"],
    "avx2": [r"vpavgb.*ymm", r"vpminub.*ymm", r"vpcmpgtb.*ymm", r"vpshufb", r"vpmaddubsw.*ymm"],
    "sdot": [r"sdot\s.*\.4b\[3\]", r"sdot\s"],
    "avx-vnni": [r"vpdpbusd.*ymm"],
    "avx512-vnni": [r"vpdpbusd.*zmm"],
}


@every_library
def test_the_hot_loops_are_vector_instructions(bundle, program, processor):
    listing = inspected(bundle, program, processor, "-d", "--no-show-raw-insn")
    assert [pattern for pattern in HOT[processor] if not re.search(pattern, listing)] == []


@pytest.mark.parametrize(
    ("processor", "least"), [("aarch64", 0.8), ("sdot", 0.8), ("armv7", 0.65), ("sse", 0.2), ("avx2", 0.3)]
)
def test_the_filters_keep_their_sums_in_registers(bundle, program, processor, least):
    """Were they spilled, multiplications would be a far smaller share of the innermost loop."""
    listing = inspected(bundle, program, processor, "-d", "--no-show-raw-insn")
    lines = {int(at, 16): text for at, text in re.findall(r"^ *(\w+):\t(.*)$", listing, re.MULTILINE)}
    jumps = [(int(jump[1], 16), at) for at, text in lines.items() if (jump := re.match(r"[bj]\S*\s+(\w+) <", text))]
    loops = [
        [lines[at] for at in range(start, end + 1) if at in lines] for start, end in jumps if 0 < end - start < 400
    ]
    assert (
        max(sum(bool(re.search(HOT[processor][-1], f" {line}")) for line in loop) / len(loop) for loop in loops)
        >= least
    )
