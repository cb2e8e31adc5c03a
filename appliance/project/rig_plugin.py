"""A pytest plugin for running a library's newer tests on its older code. It reports each test as it starts and ends."""

import builtins
import json
import os
import signal
import types

import pytest

SECONDS = int(os.environ["RIG_SECONDS"])
FUNCTIONS = os.environ["RIG_FUNCTIONS"].split()
REPORT = open(os.environ["RIG_REPORT"], "w", buffering=1)
real_import = builtins.__import__


def stand_in(name):
    """For a name that the older code lacks, so that only the tests which use it fail."""
    if name.endswith(("Error", "Exception", "Warning")):
        return type(name, (Warning if name.endswith("Warning") else Exception,), {})

    def refuse(*args, **keywords):
        raise NameError(f"name '{name}' is not defined")

    return refuse


def lenient_import(name, globals=None, locals=None, fromlist=(), level=0):
    module = real_import(name, globals, locals, fromlist, level)
    if not fromlist or (globals or {}).get("__file__") != os.path.abspath(os.environ["RIG_FILE"]):
        return module
    is_library = (getattr(module, "__file__", None) or "").startswith("/src/")
    if not is_library or "*" in fromlist or all(hasattr(module, each) for each in fromlist):
        return module
    return types.SimpleNamespace(**{each: getattr(module, each, stand_in(each)) for each in fromlist})


builtins.__import__ = lenient_import


def write(node, status, failure=""):
    function = node.split("[")[0].split("::")[-1]
    print(json.dumps({"name": node, "function": function, "status": status, "failure": failure}), file=REPORT)


def out_of_time(number, frame):
    pytest.fail(os.environ["RIG_DID_NOT_END"], pytrace=False)


def pytest_collection_modifyitems(items):
    if FUNCTIONS:
        items[:] = [item for item in items if item.name.split("[")[0] in FUNCTIONS]


def pytest_runtest_logstart(nodeid):
    write(nodeid, "failed", os.environ["RIG_DID_NOT_END"])
    signal.signal(signal.SIGALRM, out_of_time)
    signal.alarm(SECONDS)


def pytest_runtest_logfinish():
    signal.alarm(0)


failed = set()


def pytest_runtest_logreport(report):
    if report.nodeid in failed:
        return
    if report.failed and report.when == "call":
        failed.add(report.nodeid)
        crash = getattr(report.longrepr, "reprcrash", None)
        write(report.nodeid, "failed", f"{crash.message}\n\n{report.longreprtext}" if crash else report.longreprtext)
    elif not report.passed and report.when != "teardown":
        write(report.nodeid, "skipped")
    elif report.when == "call":
        write(report.nodeid, "passed")
