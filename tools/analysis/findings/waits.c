/* Takes the waits between ranks from the timeline, and has them explained. */
#include <stdlib.h>

#include "analysis/findings/blame.h"
#include "analysis/findings/detector.h"
#include "analysis/findings/losses.h"

#define NOTICEABLE_SKEW_NS 1000000U

struct wait_search {
    struct tf_archive *archive;
    struct tf_wait_states *states;
};

static void *start(struct tf_archive *archive, const struct tf_profile *profile)
{
    struct wait_search *search = tf_allocate(1, sizeof *search);
    *search = (struct wait_search){archive, tf_wait_states_new(archive, profile)};
    return search;
}

static void on_event(void *search, const struct tf_event *event)
{
    tf_wait_states_event(((struct wait_search *)search)->states, event);
}

static void on_message(void *search, const struct tf_participant *send,
                       const struct tf_participant *receive)
{
    tf_wait_states_message(((struct wait_search *)search)->states, send, receive);
}

static void on_collective(void *search, const struct tf_participant *members, size_t count)
{
    tf_wait_states_collective(((struct wait_search *)search)->states, members, count);
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    struct wait_search *search = state;
    bool *is_system = tf_allocate(profile->functions.count, sizeof *is_system);
    for (uint32_t i = 0; i < profile->functions.count; i++)
        is_system[i] = tf_has_other_owner(profile, i);
    found->waiting = tf_explain_waits(tf_wait_states_finish(search->states), search->archive,
                                      profile, is_system);
    free(is_system);
    free(search);
    tf_find_late_ranks(found, profile);
    tf_find_transfers(found, profile);
    if (found->waiting.skew >= NOTICEABLE_SKEW_NS)
        tf_add_gap(
            found,
            tf_format("Clocks that agree: they are %s apart, so shorter waits are not counted.",
                      tf_time((double)found->waiting.skew).text),
            "");
}

const struct tf_detector tf_waits_detector = {.event_kinds =
                                                  TF_MPI_EVENTS | TF_EVENT_BIT(TF_EVENT_LEAVE),
                                              .start = start,
                                              .event = on_event,
                                              .message = on_message,
                                              .collective = on_collective,
                                              .finish = finish};
