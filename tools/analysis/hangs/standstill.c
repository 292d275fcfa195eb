#include "analysis/hangs/standstill.h"

#include <stdlib.h>

void tf_standstill_free(struct tf_standstill *job)
{
    for (uint32_t i = 0; i < job->count; i++) {
        free(job->ranks[i].needs.at);
        free(job->ranks[i].strays.at);
    }
    TF_EACH (meeting, job->meetings) {
        free(meeting->waiting.at);
        free(meeting->absent.at);
        free(meeting->odd.at);
    }
    free(job->meetings.at);
    free(job->ranks);
}

/* A send that nothing receives may be complete all the same, so any other need says more. */
const struct tf_need_of_call *tf_main_need(const struct tf_still_rank *rank)
{
    const struct tf_need_of_call *send = NULL;
    TF_EACH (need, rank->needs) {
        if (!need->is_met && !tf_is_send(need->operation))
            return need;
        if (!need->is_met && !send)
            send = need;
    }
    return send ?: rank->needs.at;
}
