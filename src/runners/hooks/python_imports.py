"""Loads a runner's hook when a program imports that runner, so that other programs pay nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

HOOK_DIR: str = globals()["HOOK_DIR"]

# Each runner's module, and the hook whose `attach` is called with it.
HOOKS = {"_pytest.config": "pytest_hook", "unittest.result": "unittest_hook"}


def load(name: str) -> ModuleType:
    """Runs one of our files as a module, under a name that no project uses."""
    key = "git_sdd_" + name
    if key not in sys.modules:
        module = type(sys)(key)
        vars(module).update(HOOK_DIR=HOOK_DIR, load=load)
        with open(os.path.join(HOOK_DIR, name + ".py"), "rb") as file:
            exec(compile(file.read(), "<git-sdd>", "exec"), vars(module))
        sys.modules[key] = module
    return sys.modules[key]


def attach(name: str, module: ModuleType) -> None:
    try:
        load(HOOKS.pop(name)).attach(module)
    except Exception:
        pass


class RunnerFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in HOOKS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                break
        else:
            return None
        loader: Any = spec.loader
        # Only a loader of a single file can be changed without harm to other modules.
        if getattr(loader, "name", None) == name:

            def exec_module(module: ModuleType) -> None:
                del loader.exec_module
                loader.exec_module(module)
                attach(name, module)

            loader.exec_module = exec_module
        return spec


if "GIT_SDD_INSIDE_TEST_RUN" not in os.environ:
    for imported in HOOKS.keys() & sys.modules.keys():
        attach(imported, sys.modules[imported])
    sys.meta_path.insert(0, RunnerFinder())
