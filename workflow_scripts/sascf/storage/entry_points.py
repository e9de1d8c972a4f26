"""What installed packages register for sascf, and where their code lies. Nothing here imports that code."""

import ast
import importlib.util
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from sascf.errors import SascfError


@dataclass(frozen=True)
class Plugin:
    name: str
    target: str  # module:name, as `pkgutil.resolve_name` takes it
    package: str
    version: str
    licence: str


def plugin_names(group: str) -> list[str]:
    return sorted({plugin.name for plugin in _plugins(group)})


def find_plugin(group: str, name: str) -> Plugin | None:
    """The entry point of that name, in any letter case. Two packages that claim it are refused."""
    found = [plugin for plugin in _plugins(group) if plugin.name.lower() == name.lower()]
    if len(found) > 1:
        packages = " and ".join(sorted(plugin.package for plugin in found))
        raise SascfError(f"The packages {packages} both register {name} in {group}. Uninstall one of them.")
    return found[0] if found else None


@cache
def _plugins(group: str) -> tuple[Plugin, ...]:
    from importlib.metadata import entry_points  # most runs name no plugin

    return tuple(
        Plugin(
            name=point.name,
            target=f"{point.module}:{point.attr or ''}",
            package=point.dist.name,
            version=point.dist.version,
            licence=point.dist.metadata.get("License-Expression") or "not stated",
        )
        for point in entry_points(group=group)
        if point.dist
    )


def module_files(module: str, folder: Path | None = None) -> dict[str, Path]:
    """A module's file, and those of its own package or of `folder` that it imports, directly or not.

    They are named from the top of their package, such as `mine/model.py`. A module that is not found has none.
    `folder` is searched before Python's own path.
    """
    package = module.partition(".")[0]
    files: dict[str, Path] = {}
    waiting, seen = [module], set()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        spec = _find(name, folder, anywhere=name.partition(".")[0] == package)
        if spec is None and name == module:
            return {}
        if parent := name.rpartition(".")[0]:
            waiting.append(parent)
        if spec and spec.has_location and spec.origin:
            path = Path(spec.origin)
            is_package = spec.submodule_search_locations is not None
            own_package = name if is_package else parent
            files["/".join([*filter(None, own_package.split(".")), path.name])] = path
            waiting += imported_names(path, own_package)
    return dict(sorted(files.items()))


def imported_names(file: Path, package: str = "") -> Iterator[str]:
    """Every module that a source file may import. One that does not parse will say so when it is run."""
    try:
        tree = ast.parse(file.read_bytes() if file.suffix == ".py" else "")
    except SyntaxError, ValueError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            source = ".".join(filter(None, [*above, node.module]))
            yield from (f"{source}.{alias.name}" for alias in node.names if source)
            yield from [source] if source else []


def _find(module: str, folder: Path | None, *, anywhere: bool) -> ModuleSpec | None:
    """`importlib.util.find_spec` would import the packages above a module, so it is asked only for the top one."""
    top, *below = module.split(".")
    spec = _find_in(top, [str(folder.absolute())]) if folder else None
    if anywhere and (spec is None or not spec.has_location):
        spec = importlib.util.find_spec(top) or spec
    for name in below:
        spec = _find_in(name, list(spec.submodule_search_locations or [])) if spec else None
    return spec


def _find_in(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    return PathFinder.find_spec(name, folders) if folders else None
