#include "analysis/callgraph/code.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/callgraph/disassemble.h"
#include "common/command.h"
#include "launch/mpi.h"
#include "launch/program.h"
#include "settings/text.h"

/* System libraries by name, since on a cluster their directory does not tell. */
static const char runtimes[] =
    "libc libm libstdc++ libc++ libc++abi libgcc_s libgfortran "
    "libquadmath libgomp libomp libopen-pal libopen-rte libpmix libhwloc "
    "libucp libuct libucs libucm libfabric libunwind";

static bool is_system(const char *path)
{
    char *stem = tf_format("%.*s", (int)strcspn(basename(path), "."), basename(path));
    bool is_runtime = tf_is_one_of(stem, runtimes) || tf_starts_with(stem, "libtracefit");
    free(stem);
    return is_runtime || tf_mpi_of_library(path) || tf_starts_with(path, "/lib") ||
           tf_starts_with(path, "/usr/lib");
}

static bool is_named(const char *path, const char *glob)
{
    return glob && fnmatch(glob, basename(path), 0) == 0;
}

static bool open_library(struct tf_binary *binary, const char *path, const char *also)
{
    const char *reason = "it was not found";
    if (!strchr(path, '/') || !tf_binary_open(binary, path, &reason)) {
        tf_warn("calls inside %s are left out: %s", path, reason);
        return false;
    }
    if (!is_system(path) || tf_binary_is_instrumented(binary) || is_named(path, also))
        return true;
    tf_binary_close(binary);
    return false;
}

/* All exports must be known before any call is followed. */
static bool read_binaries(struct tf_graph *graph, struct tf_binary *binaries, size_t count)
{
    struct tf_map exports = {0};
    const char *reason = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        if (!(ok = tf_binary_read(&binaries[i], graph, &exports, &reason)))
            tf_warn("cannot read %s: %s", binaries[i].path, reason);
    for (size_t i = 0; ok && i < count; i++)
        if (!(ok = tf_disassemble(&binaries[i], graph, &exports)))
            tf_warn("cannot disassemble %s: this Capstone lacks x86", binaries[i].path);
    tf_map_free(&exports);
    return ok;
}

bool tf_graph_read_code(struct tf_graph *graph, const char *program, const char *also)
{
    const char *reason;
    struct tf_binary first;
    if (!tf_binary_open(&first, program, &reason)) {
        tf_warn("cannot read %s: %s", program, reason);
        return false;
    }
    struct tf_words libraries = {0};
    tf_program_inspect(program, &libraries);
    struct tf_binary *binaries = tf_allocate(libraries.count + 1, sizeof *binaries);
    size_t count = 0;
    binaries[count++] = first;
    bool named = false;
    for (size_t i = 0; i < libraries.count; i++) {
        named |= is_named(libraries.at[i], also);
        count += open_library(&binaries[count], libraries.at[i], also);
    }
    if (also && !named)
        tf_warn("--libraries: %s loads no library whose whole file name matches '%s'", program,
                also);

    bool ok = read_binaries(graph, binaries, count);
    for (size_t i = 0; i < count; i++)
        tf_binary_close(&binaries[i]);
    free(binaries);
    tf_words_free(&libraries);
    return ok;
}
