"""The target processor, and how LLVM IR is compiled for it, cached and loaded.

This uses llvmlite directly, which loads in a tenth of the time that Numba takes.
"""

import contextlib
import ctypes
import functools
import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import llvmlite.binding as llvm
import platformdirs

T = TypeVar("T")

_compiling = threading.Lock()
_loaded: dict[str, int] = {}
_DIGEST = hashlib.sha256().digest_size


class Processor(NamedTuple):
    """A target, as LLVM names it."""

    triple: str
    name: str
    features: str

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def lanes(self) -> int:
        """The floats in a vector: AVX-512 has 16, AVX 8, and SSE and NEON 4."""
        features = self.features.split(",")
        return 16 if "+avx512f" in features else 8 if "+avx" in features else 4

    @property
    def converts_float16(self) -> bool:
        """Whether it has instructions between float16 and float32."""
        if self.is_x86:
            return "+f16c" in self.features.split(",")
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def registers(self) -> int:
        """The number of vector registers."""
        return 16 if self.is_x86 and self.lanes < 16 else 32


# What some names imply, for a NUMBA_CPU_NAME that comes without NUMBA_CPU_FEATURES.
_IMPLIED = {
    "haswell": "+avx,+f16c",
    "x86-64-v3": "+avx,+f16c",
    "x86-64-v4": "+avx512f,+f16c",
}


@functools.cache
def processor() -> Processor:
    """This machine's processor, unless Numba's settings name another."""
    name = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None and name:
        features = _IMPLIED.get(name, "")
    elif features is None:
        features = ""
        with contextlib.suppress(RuntimeError):  # LLVM cannot tell on every system
            features = llvm.get_host_cpu_features().flatten()
    return Processor(
        llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features
    )


def load(recipe: str, write: Callable[[str], str]) -> int:
    """The address of the function that `recipe` stands for.

    Unless it is in the cache, `write(name)` gives its LLVM IR.
    """
    key = repr((recipe, _sources(), processor(), llvm.llvm_version_info)).encode()
    name = f"opwright_{hashlib.sha256(key).hexdigest()}"
    with _compiling:
        engine = _engine()
        if name not in _loaded:
            code = _read_cached(name) or _write_cached(
                name, assemble(write(name), processor())
            )
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _loaded[name] = engine.get_function_address(name)
        return _loaded[name]


def assemble(source: str, target: Processor) -> bytes:
    """Optimises the LLVM IR `source`, and returns it as an object file."""
    machine = _machine(target)
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.PipelineTuningOptions(1)
    tuning.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, tuning)
    passes = builder.getModulePassManager()
    passes.run(module, builder)
    return bytes(machine.emit_object(module))


def immortal(thing: T) -> T:
    """Never frees `thing`, which our threads may still use while Python shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))
    return thing


@functools.cache
def _sources() -> bytes:
    """A digest of this package, so that no other version's code is ever loaded."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return _digest(*map(Path.read_bytes, files)) if files else os.urandom(_DIGEST)


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"".join(parts)).digest()


def _cache_file(name: str) -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen or platformdirs.user_cache_dir("opwright"), "loops", name)


def _read_cached(name: str) -> bytes | None:
    """The cached object file, unless it is missing or damaged."""
    try:
        cached = _cache_file(name).read_bytes()
    except OSError:
        return None
    digest, code = cached[:_DIGEST], cached[_DIGEST:]
    return code if digest == _digest(name.encode(), code) else None


def _write_cached(name: str, code: bytes) -> bytes:
    """Caches an object file. With nowhere to write, each process compiles anew."""
    with contextlib.suppress(OSError):
        _cache_file(name).parent.mkdir(parents=True, exist_ok=True)
        _cache_file(name).write_bytes(_digest(name.encode(), code) + code)
    return code


def _machine(target: Processor) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.name,
        target.features,
        opt=2,
        reloc="static" if target.is_x86 else "default",
        codemodel="jitdefault",
        jit=True,
    )


@functools.cache
def _engine() -> Any:
    empty = llvm.parse_assembly("")
    return immortal(llvm.create_mcjit_compiler(empty, _machine(processor())))


if hasattr(os, "register_at_fork"):  # a child must not inherit a compile in progress
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )
