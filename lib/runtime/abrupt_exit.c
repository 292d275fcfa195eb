#include "runtime/abrupt_exit.h"

#include "base/mask.h"
#include "process/self.h"
#include "process/warnings.h"
#include "runtime/coverage.h"
#include "runtime/crash/dump.h"
#include "runtime/crash/exit_race.h"

void tf_finish_abruptly(const char *cause)
{
    if (!tf_is_traced_process())
        return;
    tf_wait_for_exiting_thread();
    /* The process would be gone by the time that another signal came. */
    tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    if (!tf_flush_is_claimed() && !tf_recorded_anything())
        tf_coverage_explain_empty();
    else if (!tf_flush_is_claimed() && tf_unsampled_children())
        tf_say_text(tf_unsampled_children());
    tf_dump_final(cause, 0);
}
