"""Compile functions with Numba, and keep the machine code for as long as its source is unchanged.

Numba builds a function's callees and constants into its machine code, but renews its cache only
when the function's own file changes. Here the names of the cached files hold a digest of that file
and of every module of the package that it imports, directly or not. Code from any other source
has another name, and so is never found.
"""

import ast
import hashlib
import logging
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.extending import overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy"}
_INLINED: Any = {**_OPTIONS, "_nrt": False, "forceinline": True}

_DIGEST_LENGTH = 16
"""Hexadecimal digits: enough never to collide, and few enough for Windows' limit on paths."""

_digests: dict[str, tuple[object, str]] = {}
"""For each module that has compiled functions, the spec that it was loaded by and its digest."""

log = logging.getLogger(__name__)


def compiled(function: F) -> F:
    """Compile a solver on its first call from Python, and keep the result on disk if there is room.

    Nothing is reordered or fused, so that the arithmetic rounds alike however it was compiled.
    """
    dispatcher = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)  # type: ignore[call-overload]
    try:
        dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
    except (RuntimeError, OSError):  # Numba raises the first when no folder is writable.
        _warn_once_of_no_cache()
    else:
        dispatcher.compile = partial(_compile_in_turn, dispatcher._cache, dispatcher.compile)
    return cast(F, dispatcher)


def _compile_in_turn(cache: "_Cache", compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """Compile while other processes wait, so that they find the result and share one index."""
    with ExitStack() as turn:
        with suppress(OSError):  # without a lock, each process compiles for itself
            turn.enter_context(FileLock(cache.lock_file))
        return compile_for(signature)


def subroutine(function: F) -> F:
    """Let compiled code call a plain function. It is compiled and cached with its callers."""
    _module_digest(function.__module__)
    register_jitable(**_OPTIONS)(function)
    return function


def leaf(function: F) -> F:
    """Make a `subroutine` that allocates nothing, and so need not count references to arrays."""
    _module_digest(function.__module__)
    register_jitable(_nrt=False, **_OPTIONS)(function)
    return function


def inlined(function: F, suffix: object = "") -> F:
    """Make a `leaf` that is built into each of its callers.

    Closures that are made from one definition need a different `suffix` each, since machine code
    from the cache is linked by name.
    """
    function.__qualname__ += str(suffix)
    register_jitable(**_INLINED)(function)
    return function


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function for compiled code from one that writes its LLVM, as Numba's own does.

    `definition` takes Numba's context and the types of the arguments, of which a constant's holds
    its value. It returns a signature, and a function that writes the instructions.
    """
    return cast(Callable[..., Any], numba.extending.intrinsic(prefer_literal=True)(definition))


def compiled_form_of(plain: Callable[..., Any]) -> Callable[[F], F]:
    """Mark an `inlined` function that compiled code is to call in place of `plain`."""

    def register(function: F) -> F:
        overload(plain, jit_options=_INLINED, strict=False)(lambda *kinds: function)
        return function

    return register


@cache
def _warn_once_of_no_cache() -> None:
    log.warning(
        "compiled code cannot be kept on disk, so each run compiles it again; "
        "set NUMBA_CACHE_DIR to a folder that you can write to"
    )


class _CacheFiles(CompileResultCacheImpl):
    """Chooses the folder and the names of one function's cached files."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._digest = _module_digest(function.__module__)
        if not _has_home():
            # Numba would take "~" literally, and make a folder of that name in the current one.
            self._locator_classes = [
                locator for locator in self._locator_classes if "UserWide" not in locator.__name__
            ]
        super().__init__(function)  # type: ignore[no-untyped-call]

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        """Add the digest to Numba's own name, which is ``module.function-line.py311``."""
        usual = super().get_filename_base(fullname, abiflags)  # type: ignore[no-untyped-call]
        return f"{usual}.{self._digest}"

    @property
    def function_name(self) -> str:
        """What begins the name of every file of this function."""
        return str(self.filename_base.partition("-")[0])

    def remove_outdated(self) -> None:
        """Delete what was compiled for this function from other source."""
        for file in Path(self.locator.get_cache_path()).glob(f"{self.function_name}-*.nb[ic]"):
            if self._digest not in file.name:
                file.unlink(missing_ok=True)


class _Cache(FunctionCache):
    """One function's cache. A disk that cannot be read or written costs only time."""

    _impl_class = _CacheFiles

    @property
    def lock_file(self) -> Path:
        """The file that a process locks while it may add to this cache."""
        return Path(self.cache_path, f"{self._impl.function_name}.lock")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the cached code for a signature, or None if it must be compiled."""
        found = None
        with suppress(OSError):
            found = super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        if found is None:
            log.warning("compiling a solver, once: this takes up to 30 s")
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        """Keep newly compiled code."""
        try:
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
            self._impl.remove_outdated()
        except OSError:
            _warn_once_of_no_cache()


def _has_home() -> bool:
    try:
        return Path.home().is_absolute()
    except RuntimeError:
        return False


def _module_digest(name: str) -> str:
    """Digest everything that the compiled functions of a module can depend on.

    It is worked out once, as the module is loaded, and again if the module is reloaded.
    """
    module = sys.modules[name]
    known = _digests.get(name)
    if known is not None and known[0] is module.__spec__:
        return known[1]
    digest = hashlib.sha256()
    for source_name, source in sorted(_sources(name).items()):
        digest.update(source_name.encode() + hashlib.sha256(source).digest())
        if source_name in _digests and source_name != name:
            digest.update(_digests[source_name][1].encode())
    # A module of constants may have been loaded long ago and edited since. What Numba builds in
    # is then not what the file says, so the values in memory count too.
    for key, value in sorted(vars(module).items()):
        if isinstance(value, int | float):
            digest.update(f"{key}={value!r}".encode())
    _digests[name] = module.__spec__, digest.hexdigest()[:_DIGEST_LENGTH]
    return _digests[name][1]


def _sources(name: str) -> dict[str, bytes]:
    """Read a module and all those of its package that it imports, directly or not."""
    package = name.partition(".")[0]
    root = Path(sys.modules[package].__path__[0]).parent
    sources: dict[str, bytes] = {}
    seen, waiting = {name}, [name]
    while waiting:
        module = waiting.pop()
        for file in _files(root, module):
            source = file.read_bytes()
            sources[module] = sources.get(module, b"") + source
            parent = ".".join(file.relative_to(root).parent.parts)
            imports = set(_imports(source, parent))
            if "pkgutil" in imports:  # it finds the other modules of its package by itself
                imports |= {f"{parent}.{sibling.stem}" for sibling in file.parent.glob("*.py")}
            for imported in imports - seen:
                seen.add(imported)
                if imported.partition(".")[0] == package:
                    waiting.append(imported)
    return sources


def _files(root: Path, module: str) -> list[Path]:
    """Find the source of a module. A package's stub lists the names that it imports lazily."""
    path = root.joinpath(*module.split("."))
    candidates = path.with_suffix(".py"), path / "__init__.py", path / "__init__.pyi"
    return [file for file in candidates if file.is_file()]


@cache
def _imports(source: bytes, parent: str) -> frozenset[str]:
    """List every name that some source in the package `parent` imports and that may be a module."""
    names: set[str] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), parent)
            names.add(module)
            names.update(f"{module}.{alias.name}" for alias in node.names)
    return frozenset(names)
