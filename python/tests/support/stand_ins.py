"""Lets the trainers' real modules be imported without their dependencies: PyTorch, Ray, vLLM and the like."""

import sys
import typing
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import FrameType, ModuleType

TRAINERS = ("verl", "skyrl", "skyrl_gym", "openrlhf")

HAS_TORCH = find_spec("torch") is not None


class StandIn(type):
    """A class that can be subclassed, subscripted, called or used as a decorator while a module loads."""

    def __getattr__(cls, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return stand_in(name)

    def __call__(cls, *args: object, **kwargs: object) -> object:
        if cls.__module__ != __name__:
            return super().__call__(*args, **kwargs)
        return args[0] if len(args) == 1 and callable(args[0]) else stand_in(cls.__name__)

    def __getitem__(cls, _: object) -> object:
        return cls

    def __iter__(cls) -> Iterator[object]:
        return iter(())

    def __bool__(cls) -> bool:
        return cls.__module__ != __name__


def stand_in(name: str) -> StandIn:
    return StandIn(name, (), {"__module__": __name__})


class Absent(ModuleType):
    __version__ = "99.0"

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return stand_in(name)


class Finder(MetaPathFinder, Loader):
    """Comes last, so whatever is installed is used. It never stands in for a part of a trainer."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        wanted = isinstance(sys.modules.get(package), Absent) if path is not None else _importer() in TRAINERS
        return ModuleSpec(name, self, is_package=True) if wanted and package not in TRAINERS else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return Absent(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def _importer() -> str:
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__", "")).partition(".")[0] if frame else ""


def install() -> None:
    if sys.version_info < (3, 12):
        # SkyRL is written for 3.12, before which Pydantic refuses the standard TypedDict.
        vars(typing)["TypedDict"] = import_module("typing_extensions").TypedDict
    sys.meta_path.append(Finder())
