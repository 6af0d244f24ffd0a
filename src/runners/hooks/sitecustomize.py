"""Python imports this as it starts. It has to parse on every version, so it defines nothing."""

import os
import sys

_dir = os.path.dirname(__file__)

if sys.version_info >= (3, 7):
    try:
        with open(os.path.join(_dir, "python_imports.py"), "rb") as _file:
            # Coverage tools pass over code whose file name is in angle brackets.
            exec(compile(_file.read(), "<git-sdd>", "exec"), {"HOOK_DIR": _dir})
    except Exception:
        pass

# This file hides the `sitecustomize` of the user or of the system, which has to run all the same.
_this = sys.modules.pop("sitecustomize")
sys.path[:] = [_entry for _entry in sys.path if _entry != _dir]
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
