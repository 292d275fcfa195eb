"""What hooks may be made of."""
import re

from harness import BUILD, run

HOOKS = BUILD / "lib" / "libhooks.a"


def test_hooks_call_no_libc_function_but_the_clock():
    needed = set(re.findall(r" U (\S+)", run("nm", HOOKS).stdout))
    assert "tf_self" in needed
    assert {name for name in needed if not name.startswith("tf_")} <= {
        "_GLOBAL_OFFSET_TABLE_", "__errno_location", "clock_gettime"}


def test_hooks_use_no_vector_register():
    code = run("objdump", "-d", HOOKS).stdout
    assert "tf_sled_enter" in code
    assert not re.search(r"%[xyz]mm\d|%st", code)
