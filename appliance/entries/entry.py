"""Calls the function that a task names as its entry with the content of a file, and prints the result."""

import functools
import importlib
import re
import sys

module, function, takes, path = sys.argv[1:]
sys.path[:0] = [folder for folder in ("/src", "/src/src", "/src/lib") if folder not in sys.path]
entry = functools.reduce(getattr, function.split("."), importlib.import_module(module))

with open(path, "rb") as file:
    data = file.read()
try:
    argument = data if takes == "bytes" else data.decode()
except UnicodeDecodeError:
    sys.exit("refused: the input is not UTF-8")

result = entry(argument)
if hasattr(result, "__next__"):
    result = list(result)
elif type(result).__repr__ is object.__repr__:
    result = getattr(result, "__dict__", result)
# An object's address differs from run to run.
print(re.sub(r" at 0x[0-9A-Fa-f]+", "", ascii(result)))
