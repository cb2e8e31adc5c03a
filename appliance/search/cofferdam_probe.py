"""What the probes in a Python file call."""

import atexit
import os
from _collections import _count_elements

try:
    _file = os.open("/dev/shm/cofferdam-hits", os.O_WRONLY)
    _size = os.fstat(_file).st_size
except OSError:
    _file = None

_reached = []
# Neither is written in Python, so a probe adds no frame to the stack. Both return None.
hit = set().add if _file is None else _reached.append

_wanted = os.environ.get("COFFERDAM_RECORD")
_recorded = {}
_MOST_RECORDS = 2000
_MOST_BYTES = 16384


def report():
    """Gives the feeder the counts since the last report."""
    if _file is None:
        return
    counts = {}
    _count_elements(counts, _reached)
    _reached.clear()
    hits = memoryview(bytearray(_size)).cast("I")
    for slot, count in counts.items():
        hits[slot] = count
    os.pwrite(_file, hits, 0)


def _record(slot, *values):
    _recorded[slot] = _recorded.get(slot, 0) + 1
    if (_wanted != "all" and f",{slot}," not in _wanted) or _recorded[slot] > _MOST_RECORDS:
        return
    for place, value in enumerate(values):
        data = value.encode("utf-8", "replace") if type(value) is str else value
        if type(data) in (bytes, bytearray) and len(data) <= _MOST_BYTES:
            log = os.open("/tmp/cofferdam-record", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            os.write(log, f"{slot} {place} {data.hex()}\n".encode())
            os.close(log)


record = _record if _wanted else None
atexit.register(report)
