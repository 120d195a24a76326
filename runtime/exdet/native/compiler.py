"""Compile a module of kernels to one object file, for this machine or another.

numba runs in a process of its own, where its settings are ours and its memory goes back when it ends. It only
translates to LLVM IR; optimising waits until the IR is linked and has its real target.
"""

import ctypes
import gc
import json
import os
import subprocess
import sys
from importlib import import_module
from typing import Any

from exdet.native.library import SIGNATURES
from exdet.native.target import Target

# Only short loops of constant length are unrolled, and whole, so that the small arrays in them become registers.
_UNROLLING = (
    "-unroll-threshold=3000",
    "-unroll-full-max-count=12",
    "-unroll-runtime=false",
    "-unroll-allow-partial=false",
    "-unroll-allow-peeling=false",
)
_NEON = (
    "-lsr-preferred-addressing-mode=postindexed",  # its loads can step their address for free
    "-misched-prera-direction=bottomup",  # from the top too, loads are hoisted until the filters' sums spill
)


def compile_object(module: str, target: Target, *, checked: bool = False, assembly: bool = False) -> bytes:
    """Machine code for the functions in `module.EXPORTS`, or its assembly text.

    With `checked`, each memory access first calls `exdet_check_access(address, size)`, which the caller supplies.
    """
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | {
        "NUMBA_OPT": "0",
        "EXDET_ISA": target.isa,
        "EXDET_DOT": "1" if target.has_dot else "",
        "EXDET_WIDE": "1" if target.is_wide else "",
        "EXDET_CHECKED": "1" if checked else "",
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
    }
    form = "assembly" if assembly else "object"
    command = [sys.executable, "-P", "-m", __name__, module, target.triple, target.cpu, target.features, form]
    result = subprocess.run(command, env=environment, capture_output=True, check=False)
    if result.returncode:
        raise RuntimeError(f"compiling {module} failed:\n{result.stderr.decode(errors='replace')}")
    return result.stdout


def _stop_at_ir() -> None:
    """Keep numba from making host code of each function, which takes seconds and fails on foreign intrinsics.

    numba keeps these methods as it finds them on import, so this comes first.
    """
    from llvmlite.binding import ExecutionEngine

    spare = ctypes.c_void_p()  # numba stores a pointer at each global's address; it never calls the functions
    ExecutionEngine.finalize_object = lambda _: None
    ExecutionEngine.get_function_address = ExecutionEngine.get_global_value_address = lambda *_: ctypes.addressof(spare)


def _item_type(parameter: Any) -> str | None:
    """numpy's name for what a pointer points to; None for an integer."""
    from numba.np.numpy_support import as_dtype

    return as_dtype(parameter.item).str if hasattr(parameter, "item") else None


def _text_constant(name: str, text: str) -> str:
    """The IR of a module that holds one C string."""
    from llvmlite import ir

    module, content = ir.Module(), bytearray(text.encode() + b"\0")
    variable = ir.GlobalVariable(module, ir.ArrayType(ir.IntType(8), len(content)), name)
    variable.initializer, variable.global_constant = variable.value_type(content), True
    module.triple = ""
    return str(module)


def _translate(module: str) -> Any:
    """One LLVM module, in which only the exported functions and their signatures are visible."""
    import numba
    from llvmlite import binding

    from exdet.kernels.language import OPTIONS, signature

    functions = import_module(module).EXPORTS
    signatures = {function.__name__: list(map(_item_type, signature(function).args)) for function in functions}
    linked, names = binding.parse_assembly(_text_constant(SIGNATURES, json.dumps(signatures))), {SIGNATURES: SIGNATURES}
    for function in functions:
        compiled = numba.cfunc(signature(function), **OPTIONS)(function)
        names[compiled.native_name] = function.__name__
        linked.link_in(binding.parse_assembly(compiled.inspect_llvm()))
    for value in (*linked.functions, *linked.global_variables):
        if value.name in names:
            value.name = names[value.name]
        elif not value.is_declaration:
            value.linkage = "internal"
    return linked


def _main(module: str, triple: str, cpu: str, features: str, form: str) -> None:
    from llvmlite import binding

    gc.disable()  # nearly all that numba makes stays in use until this process ends
    _stop_at_ir()
    code = _translate(module)
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    triple += "-elf" if "windows" in triple else ""  # LLVM's loader reads ELF there
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, features, 3, "pic", "small")
    code.triple, code.data_layout = triple, str(machine.target_data)
    # Without "no-builtins", LLVM turns loops into calls to a C library, which a device bundle does not link.
    # llvmlite has no call that sets such an attribute, so the text is edited.
    text = "\n".join(
        line.replace("{", '"no-builtins" {', 1) if line.startswith("define ") else line
        for line in str(code).splitlines()
    )
    code = binding.parse_assembly(text)
    for option in _UNROLLING + (_NEON if Target(triple, cpu).isa.startswith("neon") else ()):
        binding.set_option("exdet", option)
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False  # the kernels are explicit
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(code, passes)
    sys.stdout.buffer.write(machine.emit_assembly(code).encode() if form == "assembly" else machine.emit_object(code))


if __name__ == "__main__":
    _main(*sys.argv[1:])
