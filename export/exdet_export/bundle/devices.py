"""The devices that a bundle can be made for."""

from dataclasses import dataclass

from exdet.native.target import Target

LIBRARY = "libexdet.so"


@dataclass(frozen=True)
class Build:
    target: Target
    needs: tuple[str, ...]  # processor features, as `processor_has` names them
    file: str = LIBRARY


@dataclass(frozen=True)
class Device:
    machine: str  # as wheel tags spell it
    builds: tuple[Build, ...]  # the fastest first


_ARM, _X86 = "aarch64-unknown-linux-gnu", "x86_64-unknown-linux-gnu"
_ARM64 = Device(
    "aarch64",
    (
        # Apart from sdot, this too is ARMv8.0 code.
        Build(Target(_ARM, "cortex-a72", "+dotprod"), ("ASIMDDP",), f"dotprod/{LIBRARY}"),
        # The Cortex-A53 is the one that cannot reorder instructions, so their order suits it.
        Build(Target(_ARM, "cortex-a53"), ("ASIMD",)),
    ),
)
_ARMV7 = Device("armv7l", (Build(Target("armv7-unknown-linux-gnueabihf", "cortex-a7"), ("NEON", "NEON_VFPV4")),))
_X86_64 = Device(
    "x86_64",
    (
        Build(Target(_X86, "x86-64-v4", "+avx512bw,+avx512vnni"), ("AVX512_CLX",), f"avx512-vnni/{LIBRARY}"),
        Build(Target(_X86, "x86-64-v3", "+avxvnni"), ("AVX2", "FMA3", "avx_vnni"), f"avx-vnni/{LIBRARY}"),
        # For a C program, glibc's loader prefers this folder where the processor allows. It has none for those above.
        Build(Target(_X86, "x86-64-v3"), ("AVX2", "FMA3"), f"glibc-hwcaps/x86-64-v3/{LIBRARY}"),
        Build(Target(_X86, "x86-64-v2"), ("SSSE3", "SSE42", "POPCNT")),
    ),
)
DEVICES = {"pi-zero2": _ARM64, "pi3": _ARM64, "pi4": _ARM64, "pi5": _ARM64, "armv7": _ARMV7, "x86-64": _X86_64}
