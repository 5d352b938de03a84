"""A hash of everything that decides a method's templates, so that a cache is never stale.

hsface is hashed whole, and installed libraries by their versions. A user's own code is followed from `extract`
through every function, class, setting and constant that it names. The matcher is not among those, so editing it
extracts nothing again.
"""

import dis
import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.util import find_spec, resolve_name
from inspect import getattr_static
from itertools import pairwise
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, NoneType
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from hsface.methods.base import Method

_PACKAGE = Path(__file__).parents[1]
_PLAIN = (NoneType, bool, int, float, complex, str, bytes, Path)
_GROWING_CALLS = ("append", "add", "setdefault")
_MISSING = object()


class UnhashableError(Exception):
    """The code depends on an object whose state cannot be read."""


@cache
def hsface_digest() -> str:
    """Of hsface's own files, and the versions of what it computes with."""
    from importlib.metadata import PackageNotFoundError, version

    hasher = hashlib.sha256(sys.version.encode())
    for name in ("numpy", "scipy", "numba", "opencv-python-headless", "dlib-bin", "dlib"):
        with suppress(PackageNotFoundError):
            hasher.update(version(name).encode())
    for path in sorted(_PACKAGE.rglob("*")):
        if path.suffix in (".py", ".npz", ".json"):
            hasher.update(path.read_bytes())
    return hasher.hexdigest()


def method_digest(method: "Method") -> str:
    """Equal for two methods only if they extract the same templates. May raise UnhashableError."""
    walk = _Walk(method)
    built_in = next(cls for cls in type(method).__mro__ if cls.__module__.startswith("hsface."))
    walk.add((hsface_digest(), built_in.__qualname__, method.face, method.crosses_cameras))
    walk.add((method.fingerprint(), method.fixed_settings()))
    for value in method.fixed_settings().values():
        walk.add_file(value)
    if type(method) is not built_in:
        walk.add_attributes({"extract", "extract_for_enrolment"})
    return walk.hasher.hexdigest()


class _Walk:
    def __init__(self, method: "Method") -> None:
        self.method, self.hasher = method, hashlib.sha256()
        self._own_package = type(method).__module__.partition(".")[0]
        # Each object's number, and the object itself, so that its id is not reused.
        self._visited: dict[int, tuple[int, object]] = {id(method): (0, method)}
        self._attributes: set[str] = set()

    def add(self, value: Any) -> None:
        self._write(type(value).__name__)
        if isinstance(value, _PLAIN):
            self._write(repr(value))
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self._write(f"{value.dtype} {value.shape}")
            self.hasher.update(value.tobytes())
        elif isinstance(value, tuple):
            self._add_each(value)
        elif isinstance(value, set | frozenset):
            self._add_each(sorted(value, key=repr))
        elif id(value) in self._visited:
            self._write(f"object {self._visited[id(value)][0]}")
        else:
            self._visited[id(value)] = len(self._visited), value
            self._add_object(value)

    def add_file(self, value: object) -> None:
        """A setting may name a file of weights."""
        with suppress(OSError, ValueError):
            if isinstance(value, str | Path) and Path(value).is_file():
                with Path(value).open("rb") as file:
                    self.hasher.update(hashlib.file_digest(file, "sha256").digest())

    def add_attributes(self, names: set[str]) -> None:
        """Those of these names that the method has, in each class that defines them, since `super()` may call any."""
        for name in sorted(names - self._attributes):
            self._attributes.add(name)
            if name in vars(self.method):
                self.add((name, vars(self.method)[name]))
                self.add_file(vars(self.method)[name])
                continue
            for cls in type(self.method).__mro__:
                value = vars(cls).get(name, _MISSING)
                if value is _MISSING or name.startswith("__"):
                    continue
                if self._is_users(cls.__module__):
                    self.add((name, value))
                elif isinstance(
                    value, FunctionType
                ):  # hsface's own, which may call one that the user overrides
                    self.add_attributes(_names_read(value.__code__))

    def _add_object(self, value: Any) -> None:
        if isinstance(value, list | np.ndarray):
            self._add_each(value)
        elif isinstance(value, Mapping):
            self._add_each(tuple(value.items()))
        elif isinstance(value, CodeType):  # without its line numbers, which an edit elsewhere moves
            self.add(
                (value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames, value.co_consts)
            )
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, MethodType):
            self.add((value.__func__, value.__self__))
        elif isinstance(value, partial):
            self.add((value.func, value.args, value.keywords))
        elif isinstance(value, property | cached_property):
            self.add(value.fget if isinstance(value, property) else value.func)
        elif isinstance(value, ModuleType):
            self._write(value.__name__ + self._version(value.__name__))
        elif isinstance(value, type):
            self._add_class(value)
        elif getattr_static(value, "__wrapped__", None):  # a static method, or a cached or compiled function
            self.add(value.__wrapped__)
        else:
            self._add_instance(value)

    def _add_function(self, function: FunctionType) -> None:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if not self._is_users(function.__globals__.get("__name__", "")):
            self._write(f"{function.__module__}.{function.__qualname__}{self._version(function.__module__)}")
            self.add(getattr(function, "__wrapped__", None))  # a library's decorator on the user's function
            return
        self.add((function.__code__, function.__defaults__, function.__kwdefaults__))
        names = _names_read(function.__code__)
        scope = {name: function.__globals__[name] for name in names if name in function.__globals__}
        for name in cells.keys() & names - {"__class__"}:
            with suppress(ValueError):  # not assigned yet
                scope[name] = cells[name].cell_contents
        scope |= self._imported_by(function)
        self._add_scope(scope, names)
        self.add_attributes(names)

    def _add_scope(self, scope: Mapping[str, Any], names: set[str], above: tuple[object, ...] = ()) -> None:
        """Each value, and of a user's module whichever members the code names."""
        for name, value in sorted(scope.items()):
            self.add((name, value))
            if isinstance(value, ModuleType) and self._is_users(value.__name__) and value not in above:
                members = {name: member for name, member in vars(value).items() if name in names}
                self._add_scope(members, names, (*above, value))

    def _imported_by(self, function: FunctionType) -> dict[str, Any]:
        """What the function imports when it runs: a user's module itself, and of a library its version."""
        found: dict[str, Any] = {}
        for name, members in _imports(function.__code__):
            with suppress(ImportError, ValueError):  # the function may be prepared for that
                module = resolve_name(name, function.__globals__.get("__package__"))
                found[module] = import_module(module) if self._is_users(module) else self._version(module)
                for member in members if self._is_users(module) else ():
                    if not hasattr(found[module], member):
                        import_module(f"{module}.{member}")
        return found

    def _add_class(self, cls: type) -> None:
        self._write(cls.__qualname__ + self._version(cls.__module__))
        if self._is_users(cls.__module__) and not isinstance(self.method, cls):
            members = {
                name: member
                for name, member in vars(cls).items()
                if (isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")))
                and not hasattr(member, "__objclass__")  # a slot
            }
            self.add((cls.__bases__, dict(sorted(members.items()))))

    def _add_instance(self, value: object) -> None:
        self.add(type(value))
        if self._is_users(type(value).__module__) and hasattr(value, "__dict__"):
            self.add(vars(value))
            return
        try:
            self.hasher.update(pickle.dumps(value))
        except Exception as error:
            raise UnhashableError(f"an object of type {type(value).__name__}") from error

    def _add_each(self, values: Any) -> None:
        self._write(str(len(values)))
        for value in values:
            self.add(value)

    def _write(self, text: str) -> None:
        self.hasher.update(text.encode(errors="backslashreplace") + b"\0")

    def _is_users(self, module_name: str | None) -> bool:
        package = (module_name or "").partition(".")[0]
        return package != "hsface" and (package == self._own_package or _library_stamp(package) is None)

    def _version(self, module_name: str | None) -> str:
        package = (module_name or "").partition(".")[0]
        return "" if package == "hsface" or self._is_users(package) else str(_library_stamp(package))


def _library_stamp(package: str) -> str | None:
    """When an installed library was installed, which changes with its version. None for the user's own code."""
    if package in sys.stdlib_module_names:
        return ""
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):
        return None
    origin = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    if not origin:
        return None
    path = Path(origin)
    if {"site-packages", "dist-packages"} & set(path.parts) or path.is_relative_to(
        sysconfig.get_path("purelib")
    ):
        return str(path.stat().st_mtime_ns)
    return None


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Also those of the functions and comprehensions inside it."""
    yield from (one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _names_read(code: CodeType) -> set[str]:
    """The globals, closure variables and attributes that the code names, or spells out for `getattr`.

    One that it assigns or appends to is state, such as a counter or a model loaded on first use, and is left out.
    """
    read, written = set(), set()
    for one, following in pairwise(_instructions(code)):
        if one.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            written.add(one.argval)
        elif isinstance(one.argval, str) and one.opname.startswith(("LOAD", "IMPORT_FROM")):
            is_grown = following.opname in ("LOAD_ATTR", "LOAD_METHOD") and following.argval in _GROWING_CALLS
            if "FAST" not in one.opname and one.opname != "LOAD_CLOSURE" and not is_grown:
                read.add(one.argval)
    return read - (written - set(code.co_cellvars))


def _imports(code: CodeType) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each import statement's module, with leading dots if it is relative, and the names taken from it."""
    instructions = list(_instructions(code))
    for index, one in enumerate(instructions):
        if one.opname == "IMPORT_NAME":
            level, members = instructions[index - 2].argval, instructions[index - 1].argval
            yield "." * level + one.argval, members or ()
