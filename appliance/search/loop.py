"""Runs the script that follows on the command line once for each input, in this one process."""

import os
import signal
import sys
import types

import cofferdam_probe

GO, DONE = 198, 199

sys.argv.pop(0)
arguments = list(sys.argv)
path = arguments[0]
sys.path[0] = os.path.dirname(os.path.abspath(path))
with open(path, "rb") as source:
    code = compile(source.read(), path, "exec")
streams = sys.stdout, sys.stderr
recursion_limit = sys.getrecursionlimit()
search_path = list(sys.path)
folder = os.getcwd()
reads_standard_input = os.lseek(0, 0, os.SEEK_END) > 0
own_module = sys.modules["__main__"]
real_exit = os._exit
own_process = os.getpid()
audit_hooks = []
sudden_statuses = []


class SuddenExit(BaseException):
    """Stands for os._exit, which would cost a new process."""


def exit_suddenly(status):
    if os.getpid() != own_process:
        real_exit(status)
    sudden_statuses.append(status)
    raise SuddenExit


def call_audit_hooks(event, details):
    for hook in audit_hooks:
        hook(event, details)


def add_audit_hook(hook, add=sys.addaudithook):
    """Python's own hooks cannot be removed, so each run would leave one more."""
    if sys.addaudithook is add_audit_hook:
        add(call_audit_hooks)
        sys.addaudithook = audit_hooks.append
    audit_hooks.append(hook)


os._exit = exit_suddenly
sys.addaudithook = add_audit_hook

# The script runs from this frame, and not from a function, so that its stack is about as deep as usual.
while True:
    if reads_standard_input:
        os.lseek(0, 0, os.SEEK_SET)
        sys.stdin = open(0, closefd=False)
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    script.__file__ = path
    status = 0
    try:
        exec(code, script.__dict__)
    except SuddenExit:
        pass
    except SystemExit as end:
        if end.code is None or isinstance(end.code, int):
            status = end.code or 0
        else:
            print(end.code, file=sys.stderr)
            status = 1
    except BaseException:
        sys.setrecursionlimit(recursion_limit)
        sys.excepthook(*sys.exc_info())
        status = 1
    audit_hooks.clear()
    status = sudden_statuses[0] if sudden_statuses else status
    sudden_statuses.clear()
    signal.setitimer(signal.ITIMER_REAL, 0)
    sys.setrecursionlimit(recursion_limit)
    sys.stdout, sys.stderr = streams
    sys.stdout.flush()
    sys.stderr.flush()
    sys.argv[:] = arguments
    sys.path[:] = search_path + [each for each in dict.fromkeys(sys.path) if each not in search_path]
    os.chdir(folder)
    cofferdam_probe.report()
    os.write(DONE, bytes([0, status & 255, 0, 0]))
    if not os.read(GO, 1):
        real_exit(0)
