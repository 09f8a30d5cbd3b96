"""Digests that change whenever a study's data, settings or source code change."""

import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

_WITHOUT_EFFECT = {"n_jobs", "verbose"}


def digest(*parts: str | bytes) -> str:
    """One digest of several parts, whose boundaries count."""
    encoded = (part if isinstance(part, bytes) else part.encode() for part in parts)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in encoded)).hexdigest()


def frame_digest(frame: pd.DataFrame) -> str:
    """Covers names, types and values, in order."""
    cells = pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes()
    return digest(repr(list(frame.columns)), repr([str(dtype) for dtype in frame.dtypes]), cells)


class Fingerprinter:
    """Digests estimators. It reads each package once, so make a new one for each study."""

    def __init__(self) -> None:
        self._sources: dict[str, str] = {}
        self._open: set[int] = set()

    def of(self, value: Any) -> str:
        """Covers the settings, at any depth, and the source of every class and function in them."""
        if id(value) in self._open:
            return "cycle"
        self._open.add(id(value))
        try:
            return digest(*self._parts(value))
        finally:
            self._open.remove(id(value))

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, ModuleType):
            return [self._source(value.__name__)]
        if isinstance(value, type):
            return [value.__qualname__, *map(self._class_source, value.__mro__)]
        if isinstance(value, FunctionType):
            captured = [cell.cell_contents for cell in value.__closure__ or ()]
            held = [value.__code__, value.__defaults__, value.__kwdefaults__, captured]
            return [self._source(value.__module__), self.of(held)]
        if isinstance(value, CodeType):
            return [value.co_code, repr(value.co_names), self.of(value.co_consts)]
        if isinstance(value, partial):
            return [self.of([value.func, value.args, value.keywords])]
        if isinstance(value, np.random.RandomState):
            return [self.of(value.get_state())]
        if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
            return [self.of(np.asarray(value).tolist())]
        if isinstance(value, Mapping):
            return sorted(self.of(item) for item in value.items())
        if isinstance(value, set | frozenset):
            return sorted(map(self.of, value))
        if isinstance(value, list | tuple):
            return [type(value).__name__, *map(self.of, value)]
        if hasattr(value, "get_params"):
            settings = value.get_params(deep=False)
            effective = {name: settings[name] for name in settings.keys() - _WITHOUT_EFFECT}
            return [self.of(type(value)), self.of(effective)]
        if getattr(value, "__dict__", None):
            return [self.of(type(value)), self.of(vars(value))]
        return [repr(value)]

    def _class_source(self, cls: type) -> str:
        if cls.__module__ == "builtins" or _file_of(sys.modules.get(cls.__module__)):
            return self._source(cls.__module__)
        # Typed into a notebook or a prompt: there is no file, only compiled methods.
        kinds = FunctionType | int | float | str | tuple
        return self.of({name: part for name, part in vars(cls).items() if isinstance(part, kinds)})

    def _source(self, module_name: str | None) -> str:
        """The module's whole package, and the user's own modules that it imports."""
        name = (module_name or "").partition(".")[0]
        if name not in self._sources:
            self._sources[name] = name  # also ends import cycles
            top = sys.modules.get(name)
            if name not in sys.stdlib_module_names:
                folders = getattr(top, "__path__", ())
                files = [path for folder in folders for path in sorted(Path(folder).rglob("*.py"))]
                texts = [path.read_bytes() for path in files or filter(None, [_file_of(top)])]
                helpers = map(self._source, sorted(_own_imports(name)))
                self._sources[name] = digest(name, *texts, *helpers)
        return self._sources[name]


def _own_imports(package: str) -> set[str]:
    """Packages that this one uses and that are not installed libraries."""
    names = set()
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == package and _is_own(module):
            for value in vars(module).values():
                is_code = isinstance(value, ModuleType | type | FunctionType)
                if is_code and (origin := inspect.getmodule(value)) and _is_own(origin):
                    names.add(origin.__name__.partition(".")[0])
    return names - {package}


def _is_own(module: ModuleType) -> bool:
    path = _file_of(module)
    if path is None or {"site-packages", "dist-packages"} & set(path.parts):
        return False
    return not path.is_relative_to(sysconfig.get_path("stdlib"))


def _file_of(module: ModuleType | None) -> Path | None:
    name = getattr(module, "__file__", None)
    return Path(name) if name and Path(name).is_file() else None
