"""Reports what a `unittest.TestResult` is told. Django's runner uses one too.

With `--parallel`, Django replays each worker's events on the result of the main process.
"""

from __future__ import annotations

import atexit
import os
import re
import sys
import traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    import python_records as records

UNEXPECTED = "The test was expected to fail, and passed."


def attach(result_module: Any) -> None:
    original = result_module.TestResult.startTestRun

    def start_test_run(result: Any) -> None:
        original(result)
        try:
            run = start()
            if run:
                Reporter(run, result)
        except Exception:
            pass

    result_module.TestResult.startTestRun = start_test_run
    atexit.register(report_failed_load)


def start() -> records.Run | None:
    """Many programs import unittest and run no test, so the writer is loaded only now."""
    globals()["records"] = globals()["load"]("python_records")
    return records.start("unittest")


def report_failed_load() -> None:
    """A module that is named on the command line ends the program if it does not load."""
    try:
        error: Any = sys.last_value
        frames = traceback.extract_tb(error.__traceback__)
        is_loading = any(frame.filename.endswith("/unittest/loader.py") for frame in frames)
        run = start() if is_loading else None
        if run:
            output = "".join(traceback.format_exception(type(error), error, error.__traceback__))
            file = file_that_failed("", output.rpartition("/unittest/loader.py")[2])
            if file:
                run.test(file, [], "broken", output)
            run.end(cut_short=bool(file))
    except Exception:
        pass


def file_that_failed(module: str, output: str) -> str | None:
    """Finds a module that did not load in its traceback. A name that is no module has none."""
    named: list[str] = re.findall(r'File "([^<].*)", line', output)
    files = [file for file in named if records.in_worktree(file)]
    ending = "/" + module.replace(".", "/") + ".py"
    return next((file for file in files if file.endswith(ending)), files[0] if files else None)


def locate(module: str, names: list[str]) -> tuple[str | None, list[str]]:
    file = getattr(sys.modules.get(module), "__file__", None)
    return (file, names) if file else (None, [module, *names])


def locate_test(test: Any) -> tuple[str | None, list[str]]:
    kind = type(test)
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    name = test.id()
    if name.startswith(prefix):
        return locate(kind.__module__, [kind.__qualname__, name[len(prefix) :]])
    file = getattr(getattr(test, "_dt_test", None), "filename", None)
    return (file if file and os.path.isfile(file) else None), [name]


def locate_fixture(description: str) -> tuple[str | None, list[str]]:
    """Reads a description such as `setUpClass (shop.tests.CartTest)`."""
    fixture, _, owner = description.rstrip(")").partition(" (")
    if fixture.endswith("Module"):
        return locate(owner, [])
    module, _, name = owner.rpartition(".")
    return locate(module, [name])


class Reporter:
    """Takes failures from the result's own lists, where they have their captured output."""

    def __init__(self, run: records.Run, result: Any) -> None:
        self.run = run
        self.result = result
        self.seen = {"failures": 0, "errors": 0, "unexpectedSuccesses": 0}
        self.has_passed = False
        self.before("addSuccess", self.add_success)
        self.before("stopTest", self.stop_test)
        self.before("stopTestRun", self.stop_test_run)

    def before(self, name: str, listener: Callable[..., None]) -> None:
        original = getattr(self.result, name)

        def method(*args: Any) -> Any:
            with records.guard:
                listener(*args)
            return original(*args)

        setattr(self.result, name, method)

    def new_failures(self) -> list[str]:
        """Records the fixtures that have failed, and returns the failures of the current test."""
        outputs = []
        for kind, seen in self.seen.items():
            entries = getattr(self.result, kind)
            self.seen[kind] = len(entries)
            for entry in entries[seen:]:
                test, output = entry[:2] if isinstance(entry, tuple) else (entry, UNEXPECTED)
                if type(test).__name__ == "_ErrorHolder":
                    self.run.test(*locate_fixture(test.description), "broken", output)
                else:
                    outputs.append(f"{test}\n{output}")
        return outputs

    def add_success(self, _test: Any) -> None:
        self.has_passed = True

    def stop_test(self, test: Any) -> None:
        has_passed = self.has_passed
        self.has_passed = False
        output = "\n".join(self.new_failures())
        kind = type(test).__name__
        if kind == "_FailedTest":
            file = file_that_failed(test._testMethodName, output)
            if file:
                self.run.test(file, [], "broken", output)
        elif kind == "ModuleSkipped":
            self.run.test(None, [test._testMethodName], "skipped")
        elif output:
            self.run.test(*locate_test(test), "failed", output)
        elif not isinstance(sys.exc_info()[1], KeyboardInterrupt):
            self.run.test(*locate_test(test), "passed" if has_passed else "skipped")

    def stop_test_run(self) -> None:
        with records.guard:
            self.new_failures()
        self.run.end(cut_short=bool(self.result.shouldStop or sys.exc_info()[1]))
