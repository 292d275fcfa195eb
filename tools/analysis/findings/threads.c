/* What the threads within a rank lose. It runs after the waits have been accounted for. */
#include "analysis/findings/detector.h"
#include "analysis/findings/thread_searches.h"

static void *start(struct tf_archive *archive, const struct tf_profile *profile)
{
    (void)profile;
    return archive;
}

static void finish(void *archive, const struct tf_profile *profile, struct tf_findings *found)
{
    struct tf_thread_search search = tf_thread_search_start(found, profile, archive);
    tf_find_contended_locks(&search);
    tf_find_uneven_threads(&search);
    tf_find_serial_stretches(&search);
    tf_thread_search_end(&search);
}

const struct tf_detector tf_threads_detector = {.start = start, .finish = finish};
