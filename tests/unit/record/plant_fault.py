"""usage: plant_fault.py SOURCE OLD NEW. Prints SOURCE with its one OLD replaced by NEW."""
import pathlib
import sys

source, old, new = pathlib.Path(sys.argv[1]).read_text(), sys.argv[2], sys.argv[3]
assert source.count(old) == 1, f"{old!r} must occur once in {sys.argv[1]}"
print(source.replace(old, new))
