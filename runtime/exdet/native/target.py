"""A processor to compile for."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str = ""

    @property
    def isa(self) -> str:
        """The family of vector instructions, which the few unportable kernels ask for."""
        features = self.features.split(",")
        if self.triple.startswith("x86_64"):
            if "+avx2" in features or self.cpu in ("x86-64-v3", "x86-64-v4"):
                return "avx2"
            return "ssse3" if "+ssse3" in features or self.cpu == "x86-64-v2" else "portable"
        if self.triple.startswith(("aarch64", "arm64")):
            return "neon64"
        return "neon32" if self.triple.startswith("armv7") else "portable"


def host_target() -> Target:
    """This machine, or the lesser processor that numba's usual variables name."""
    from llvmlite import binding

    cpu = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES", "" if cpu else binding.get_host_cpu_features().flatten())
    return Target(binding.get_process_triple(), cpu or binding.get_host_cpu_name(), features)
