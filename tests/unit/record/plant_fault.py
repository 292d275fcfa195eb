"""usage: plant_fault.py MACROS OLD NEW. Prints the hooks' assembly, with the one OLD in its MACROS
replaced by NEW."""
import pathlib
import sys

source, old, new = pathlib.Path(sys.argv[1]).read_text(), sys.argv[2], sys.argv[3]
assert source.count(old) == 1, f"{old!r} must occur once in {sys.argv[1]}"
print(source.replace(old, new))
for hook in ("gcc/hooks.S", "sled.S", "xray/hooks.S", "fentry/hooks.S"):
    print(f'#include "arch/x86_64/hooks/{hook}"')
