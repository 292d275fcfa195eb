#include "commands/recover/await.h"

#include <time.h>
#include <unistd.h>

#include "common/command.h"
#include "read/archive/files.h"
#include "read/images/images.h"

#define POLLS_PER_SECOND 10U

/* A process that has just got its signal has yet to make the directory. */
#define DIRECTORY_POLLS (POLLS_PER_SECOND / 2)

/* Open MPI's ranks end a second after they have lost their launcher. */
#define QUIET_POLLS (2 * POLLS_PER_SECOND)

/* For a process that holds the lock on its image and does not get on with it. */
#define STUCK_POLLS (60 * POLLS_PER_SECOND)

#define RECENT_S 10

struct await_state {
    uint64_t progress; /* changes with any image */
    unsigned timeout;  /* in polls without progress */
};

static bool lacks_ranks(const struct tf_found_images *images)
{
    uint32_t expected = 0;
    for (size_t i = 0; i < images->found.count; i++) {
        const struct tf_found_image *image = &images->found.at[i];
        if (image->rank > expected)
            return true;
        expected = image->rank + 1 < image->ranks ? image->rank + 1 : 0;
    }
    return expected || images->unreadable;
}

static struct await_state poll_images(const struct tf_recovery *recovery)
{
    const char *output = recovery->directories[0];
    struct tf_found_images images = {.quiet = true};
    for (size_t i = 0; i < recovery->directory_count; i++)
        tf_images_find(recovery->directories[i], &images);
    bool none = !images.found.count && !images.unreadable;
    bool more_may_come = none ? tf_has_file(output, TF_CLAIM_FILE)
                              : lacks_ranks(&images) && time(NULL) - images.modified < RECENT_S;
    struct await_state state = {images.bytes + images.found.count + images.unreadable,
                                images.being_saved         ? STUCK_POLLS
                                : more_may_come            ? QUIET_POLLS
                                : access(output, F_OK) < 0 ? DIRECTORY_POLLS
                                                           : 0};
    tf_images_free(&images);
    return state;
}

void tf_await_images(const struct tf_recovery *recovery)
{
    bool said = false;
    struct await_state state = poll_images(recovery);
    for (unsigned idle = 0; idle < state.timeout;) {
        if (state.timeout == STUCK_POLLS && !said) {
            tf_warn("waiting for ranks that are still saving their images");
            said = true;
        }
        usleep(1000000 / POLLS_PER_SECOND);
        struct await_state before = state;
        state = poll_images(recovery);
        idle = state.progress == before.progress && state.timeout == before.timeout ? idle + 1 : 0;
    }
}
