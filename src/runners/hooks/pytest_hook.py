"""A pytest plugin. It joins the built-in ones, which pytest always loads and does not list.

With xdist it reports from the controller, to which the workers send every result.
"""

from __future__ import annotations

import os
import traceback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any, TypeVar

    import python_records as records

    Hook = TypeVar("Hook")
else:
    records = globals()["load"]("python_records")

INTERRUPTED = 2
INTERNAL_ERROR = 3
OPTIONS_THAT_RUN_NO_TEST = (
    "help version markers collectonly setuponly setupplan showfixtures show_fixtures_per_test"
    " cacheshow looponfail"
)


def attach(config_module: Any) -> None:
    config_module.default_plugins += (__name__,)


def wrapper(hook: Hook) -> Hook:
    """Does what `pytest.hookimpl` does, which cannot be imported yet."""
    # On old versions, a wrapper that raises an error ends those outside it, so ours is innermost.
    vars(hook)["pytest_impl"] = {"hookwrapper": True, "trylast": True}
    return hook


@wrapper
def pytest_cmdline_parse(pluginmanager: Any) -> Generator[None, Any, None]:
    outcome = yield
    with records.guard:
        if outcome.excinfo:
            report_failed_start(outcome.excinfo[1])
            return
        config = outcome.get_result()
        if not any(getattr(config.option, name, None) for name in OPTIONS_THAT_RUN_NO_TEST.split()):
            run = records.start("pytest")
            if run:
                # With `-x`, one known failure would hide every test after it.
                config.option.maxfail = 0
                pluginmanager.register(Reporter(run, config), "git-sdd")


def report_failed_start(error: Any) -> None:
    run = None if isinstance(error, SystemExit) else records.start("pytest")
    if run:
        is_conftest = type(error).__name__ == "ConftestImportFailure"
        if is_conftest:
            lines = traceback.format_exception(type(error), error, None)
            run.test(str(error.path), [], "broken", "".join(lines))
        run.end(cut_short=is_conftest)


def describe(report: Any) -> str:
    return "\n".join(
        [str(report.longrepr), *(f"{name}:\n{text}" for name, text in report.sections)]
    )


class Reporter:
    def __init__(self, run: records.Run, config: Any) -> None:
        self.run = run
        self.config = config
        # The outcome and the output so far of each test that has begun.
        self.running: dict[str, tuple[str, str]] = {}
        self.finished = 0
        # A node's id does not tell its file if that lies outside pytest's root directory.
        self.files: dict[str, str] = {}
        self.went_past_errors = False
        self.cut_short = False

    def record(self, node_id: str, outcome: str, output: str = "") -> None:
        path, _, name = node_id.partition("::")
        if getattr(self.config.option, "dist", None) == "loadgroup":
            name = name.rpartition("@")[0] if name.rfind("@") > name.rfind("]") else name
        root = getattr(self.config, "rootpath", None) or self.config.rootdir
        file = self.files.get(path) or os.path.join(root, path)
        self.run.test(file, [name] if name else [], outcome, output)

    def pytest_collectstart(self, collector: Any) -> None:
        with records.guard:
            file = getattr(collector, "path", None) or collector.fspath
            self.files[collector.nodeid.partition("::")[0]] = str(file)

    def pytest_collectreport(self, report: Any) -> None:
        with records.guard:
            if report.failed:
                self.record(report.nodeid, "broken", describe(report))
            elif report.skipped:
                self.record(report.nodeid, "skipped")

    def pytest_deselected(self, items: list[Any]) -> None:
        with records.guard:
            for item in items:
                self.record(item.nodeid, "skipped")

    @wrapper
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        with records.guard:
            option = self.config.option
            if session.testsfailed and not option.continue_on_collection_errors:
                option.continue_on_collection_errors = self.went_past_errors = True
        yield

    def pytest_runtest_logreport(self, report: Any) -> None:
        with records.guard:
            outcome, output = self.running.pop(report.nodeid, ("skipped", ""))
            if report.when == "setup":
                outcome, output = "skipped", ""
            if report.outcome == "rerun" or outcome == "rerun":
                outcome = "rerun"
            elif report.failed:
                outcome, output = "failed", output + describe(report) + "\n"
            elif report.when == "call" and outcome != "failed":
                has_passed = report.passed and not hasattr(report, "wasxfail")
                outcome = "passed" if has_passed else "skipped"
            # xdist reports the crash of a worker in a phase of its own.
            if report.when in ("setup", "call") or outcome == "rerun":
                self.running[report.nodeid] = (outcome, output)
            else:
                self.finished += 1
                self.record(report.nodeid, outcome, output)

    @wrapper
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> Generator[None, Any, None]:
        with records.guard:
            self.cut_short = bool(
                self.finished < session.testscollected
                or exitstatus in (INTERRUPTED, INTERNAL_ERROR)
                or (session.shouldfail and not self.finished)
            )
            if self.went_past_errors:
                session.exitstatus = type(exitstatus)(INTERRUPTED)
        yield

    def pytest_unconfigure(self) -> None:
        with records.guard:
            for node_id, (outcome, output) in self.running.items():
                if outcome == "failed":
                    self.record(node_id, outcome, output)
        self.run.end(self.cut_short)
