"""A processor to compile for."""

import os
from dataclasses import dataclass

from exdet.native.bundled import processor_has


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str = ""

    @property
    def name(self) -> str:
        return f"{self.triple.partition('-')[0]} ({self.cpu}{', with dot products' * self.has_dot})"

    @property
    def isa(self) -> str:
        """The family of vector instructions, which the few unportable kernels ask for."""
        if self.triple.startswith("x86_64"):
            if self._has("avx2") or self.cpu in ("x86-64-v3", "x86-64-v4"):
                return "avx2"
            return "ssse3" if self._has("ssse3") or self.cpu == "x86-64-v2" else "portable"
        if self.triple.startswith(("aarch64", "arm64")):
            return "neon64"
        if self.triple.startswith("wasm"):
            return "relaxed" if self._has("relaxed-simd") else "wasm"
        return "neon32" if self.triple.startswith("armv7") else "portable"

    @property
    def is_wide(self) -> bool:
        """Whether it has 32 registers of 512 bits."""
        return self._has("avx512bw")

    @property
    def has_dot(self) -> bool:
        """Whether one instruction adds four products of bytes to a sum of 32 bits."""
        return self._has("avx512vnni" if self.is_wide else "avxvnni") or (self.isa == "neon64" and self._has("dotprod"))

    def _has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")


def host_target() -> Target:
    """This machine, or the lesser processor that numba's usual variables name."""
    from llvmlite import binding

    triple, cpu = binding.get_process_triple(), os.environ.get("NUMBA_CPU_NAME")
    features = "" if cpu else binding.get_host_cpu_features().flatten()
    # On ARM, LLVM lists only some features, or none. Every Apple processor that runs macOS has this one.
    if not cpu and Target(triple, "").isa == "neon64" and ("apple" in triple or processor_has("ASIMDDP")):
        features = f"{features},+dotprod".lstrip(",")
    return Target(triple, cpu or binding.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", features))
