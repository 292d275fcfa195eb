"""The rules of the architecture, held against the sources and the built objects. A file depends on
another if it includes it or refers to one of its symbols."""
import os

import layers
import pytest
from harness import BUILD, ROOT


def stacked(top, names, below=()):
    """Each of the folders may use those before it, and what is in `below`."""
    folders = [f"{top}/{name}" for name in names.split()]
    return {folder: [*below, *folders[:i]] for i, folder in enumerate(folders)}


COMMON = stacked("lib", "arch base image")
FLUSH = stacked("lib", "symbols flush", COMMON)
# All that the recorder knows of the library that it loads for the flush.
FLUSH_INTERFACE = ["lib/flush/flush", "lib/flush/collective/transport", "lib/symbols/symbols"]
RECORDER = stacked("lib", "buffer reduce settings process patch record", COMMON)
RUNTIME = stacked("lib", "loader output monitor hooks runtime interpose mpi",
                  [*COMMON, *RECORDER, *FLUSH_INTERFACE])
# Of the recorder, the tools know how to talk to it.
TOOLS = stacked("tools", "common launch read analysis recovery commands cli",
                [*COMMON, *FLUSH, "lib/settings", "lib/monitor/control/protocol"])
MAY_USE = {**COMMON, **FLUSH, **RECORDER, **RUNTIME, **TOOLS}

# A function pointer that outlives a call lets a lower layer call a higher one, unseen by the other
# checks. These are all that the recorder and the MPI layer keep, and why none hides a cycle. The
# check follows types, so it does not see a function that is kept as a void * or an integer.
STORED_FUNCTIONS = {
    "*:create": "pthread_create of the libc that starts the monitor thread",
    "*:join": "pthread_join of the same",
    "monitor.c:tasks.run": "the periodic tasks, which the runtime hands down at start-up",
    "*:unw.*": "libunwind, which is opened with dlopen",
    "*:allocator.*": "the allocator's definitions of what we override",
    "unwinder.*": "libgcc's definitions of what we override",
    "tf_mpi_function.*": "MPI's definitions of what the layer overrides",
    "tf_mpi_procedure.next": "the same for Fortran",
    "discovery_pmix.c:*": "the same for PMIx",
    "tracefit_hooks.*": "for the program's modules to call; also the program's own hooks",
    "ompt_start_tool_result_t.*": "for the OpenMP runtime to call",
    "tf_gomp_runtime.*": "libgomp's own functions",
    "sigaction.*": "the program's signal handlers",
    "tf_kernel_action.*": "the same, as the kernel has them",
    "turned_bit.handler": "the same, only to compare",
    "*:tf_find_callers": "the sampler's unwinder, which it hands down at start-up",
    "sampler.routine": "the start routine of one of the program's threads",
    "flush_guard.c:call.work": "what its caller has it run on another stack, and waits for",
}

# libc has these as empty defaults. They are the entry points of a hook, and replace no behaviour.
HOOK_ENTRIES = {"__cyg_profile_func_enter", "__cyg_profile_func_exit"}


def library(name):
    return str((BUILD / "lib" / f"{name}.so").resolve().relative_to(BUILD))


LIBTRACEFIT = library("libtracefit")
MPI_LAYERS = [library("libtracefit-openmpi"), library("libtracefit-mpich")]
LIBRARIES = [LIBTRACEFIT, library("libtracefit-flush"), *MPI_LAYERS]


@pytest.fixture(scope="module")
def tree():
    return layers.Tree(ROOT, BUILD, [*LIBRARIES, "lib/libtracefit-module.a", "tools/tracefit"])


def expect_none(faults):
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_both_kinds_of_dependency_are_found(tree):
    assert sum(edge.header is None for edge in tree.edges) > 500
    assert sum(edge.header is not None for edge in tree.edges) > 500


def test_no_cycle_between_files(tree):
    expect_none(layers.cycles(tree.edges))


def test_no_cycle_between_folders(tree):
    expect_none(layers.cycles(tree.edges, os.path.dirname))


def test_each_layer_uses_only_those_below_it(tree):
    expect_none(layers.against_the_order(tree.edges, MAY_USE))


@pytest.mark.parametrize("parent", ["lib/hooks", "tools/commands"])
def test_siblings_do_not_use_each_other(tree, parent):
    assert len(list((ROOT / parent).glob("*/"))) > 3
    expect_none(layers.between_siblings(tree.edges, parent))


def test_every_stored_function_pointer_has_its_reason(tree):
    objects = {one for binary in [LIBTRACEFIT, *MPI_LAYERS] for one in tree.objects(binary)}
    expect_none(layers.unlisted_pointers(sorted(objects), STORED_FUNCTIONS))


def test_code_for_one_cpu_is_under_arch(tree):
    expect_none(layers.cpu_specific_code(tree))


def test_overrides_of_libc_and_libgcc_are_under_interpose(tree):
    expect_none([f"{source} defines {name}" for binary in LIBRARIES
                 for name, source in layers.overrides_outside(tree, binary, "lib/interpose").items()
                 if name not in HOOK_ENTRIES])


def test_each_tag_has_one_meaning(tree):
    expect_none(layers.tags_defined_twice(tree))


def test_the_libraries_keep_their_cet_mark(tree):
    expect_none(sorted({fault for binary in LIBRARIES
                        for fault in layers.without_cet(tree, binary)}))
