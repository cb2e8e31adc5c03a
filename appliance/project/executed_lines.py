"""Run at the start of each Python process. It notes which lines of one package's files are executed."""

import atexit
import os
import sys
import threading


def watch(prefixes, folder):
    seen = set()

    def on_line(frame, event, argument):
        seen.add((frame.f_code.co_filename, frame.f_lineno))
        return on_line

    def on_call(frame, event, argument):
        return on_line if frame.f_code.co_filename.startswith(prefixes) else None

    def write():
        # In a virtual environment, Python runs this file twice.
        with open(f"{folder}/{os.getpid()}", "a") as report:
            report.writelines(f"{path}\t{line}\t{line}\n" for path, line in list(seen))

    atexit.register(write)
    threading.settrace(on_call)
    sys.settrace(on_call)


if os.environ.get("WATCHED_PATHS"):
    watch(tuple(os.environ["WATCHED_PATHS"].split()), os.environ["EXECUTED_FOLDER"])
