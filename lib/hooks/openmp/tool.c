#include "hooks/openmp/tool.h"

#include <stdlib.h>

#include "hooks/openmp/callbacks.h"
#include "hooks/openmp/stack.h"
#include "hooks/openmp/teams.h"
#include "loader/scan.h"
#include "process/module.h"
#include "process/warnings.h"
#include "record/core/region.h"

static bool exiting;

/* As a destructor or through atexit, it runs before the runtime's destructor. */
__attribute__((destructor)) static void note_exit(void)
{
    TF_STORE(exiting, true);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data)
{
    (void)device, (void)data;
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    if (!set || !tf_teams_init()) {
        tf_warn("OpenMP constructs are not traced: %s",
                set ? "the tables are full" : "the runtime takes no callbacks");
        return 0;
    }
    tf_modules_scan();
    const struct tf_loaded *runtime = tf_loaded_at((uintptr_t)lookup);
    if (runtime && !runtime->module.is_program) {
        tf_omp_runtime_low = runtime->module.low;
        tf_omp_runtime_size = runtime->module.high - tf_omp_runtime_low;
    }
    tf_omp_set_callbacks(set);
    atexit(note_exit);
    tf_hook_is_active(TF_HOOK_OPENMP);
    return 1;
}

/* The runtime starts again after a hard pause, but without its tool. */
static void finalize(ompt_data_t *data)
{
    (void)data;
    if (!TF_LOAD(exiting) && !tf_is_unloading() && TF_ACQUIRE(tf_process.recording))
        tf_warn("OpenMP constructs are not traced from where the program shut the runtime down, "
                "which then reports to no tool; pause it with omp_pause_soft, not omp_pause_hard");
}

ompt_start_tool_result_t *tf_openmp_tool(void)
{
    static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
    return &tool;
}
