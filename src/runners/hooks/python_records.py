"""Writes the records that records.rs reads."""

from __future__ import annotations

import os
import time
from json import JSONEncoder

HOOK_DIR: str = globals()["HOOK_DIR"]
INSIDE_RUN = "GIT_SDD_INSIDE_TEST_RUN"
encode = JSONEncoder(ensure_ascii=False).encode

with open(os.path.join(HOOK_DIR, "top"), "rb") as top_file:
    TOP = os.fsdecode(top_file.read())


def in_worktree(path: str) -> bool:
    return (os.path.realpath(path) + "/").startswith(TOP + "/")


class Run:
    # A test may clear the environment before it starts a runner in this process.
    is_any_open = False

    def __init__(self, runner: str) -> None:
        name = f"{time.time_ns():020}-{os.getpid()}"
        self.file = open(os.path.join(HOOK_DIR, "runs", name), "ab", buffering=0)
        self.write(event="start", runner=runner, dir=os.getcwd())
        Run.is_any_open = True
        os.environ[INSIDE_RUN] = "1"
        # The tests, and the programs that they start, see the variable as the user set it.
        entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        if entries == [HOOK_DIR]:
            del os.environ["PYTHONPATH"]
        elif HOOK_DIR in entries:
            os.environ["PYTHONPATH"] = os.pathsep.join(e for e in entries if e != HOOK_DIR)

    def test(self, file: str | None, names: list[str], outcome: str, output: str = "") -> None:
        if len(output) > 16000:
            output = output[:8000] + output[-8000:]
        self.write(event="test", file=file, names=names, outcome=outcome, output=output)

    def end(self, cut_short: bool) -> None:
        self.write(event="end", cut_short=cut_short or guard.has_caught)
        try:
            self.file.close()
        except OSError:
            pass
        Run.is_any_open = False
        os.environ.pop(INSIDE_RUN, None)
        entries = [HOOK_DIR, os.environ.get("PYTHONPATH", "")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, entries))

    def write(self, **record: object) -> None:
        try:
            self.file.write(encode(record).encode("utf-8", "replace") + b"\n")
        except Exception:
            pass


def start(runner: str) -> Run | None:
    """Returns nothing if a test started this runner, or if it runs outside the worktree."""
    try:
        if Run.is_any_open or INSIDE_RUN in os.environ or not in_worktree(os.getcwd()):
            return None
        return Run(runner)
    except Exception:
        return None


class Guard:
    """Keeps a hook's own errors, as on a version that it does not know, from its host.

    A result may be missing after such an error, so the run counts as cut short.
    """

    has_caught = False

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        self.has_caught |= isinstance(error, Exception)
        return isinstance(error, Exception)


guard = Guard()
