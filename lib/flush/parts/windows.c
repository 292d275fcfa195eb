/* Tells the user of the windows (job/windows.h), and of how much of the buffer the trace is. */
#include "flush/job/windows.h"

#include <inttypes.h>
#include <stdio.h>

#include "flush/json/json.h"
#include "flush/otf2/archive.h"
#include "flush/state/part.h"

struct use {
    uint64_t used, available; /* bytes */
};

/* Null past the last. */
static const struct tf_job_window *window_at(const struct tf_flush *flush, size_t index)
{
    const struct tf_job_window *all = (const struct tf_job_window *)flush->windows.data;
    return index < flush->windows.size / sizeof *all ? &all[index] : NULL;
}

static void gather(struct tf_flush *flush, void *state)
{
    const struct tf_header *header = &flush->image.header;
    struct use *use = state;
    *use = (struct use){flush->selection.used_bytes,
                        flush->missing ? 0 : (uint64_t)header->bin_count * header->bin_size};
    tf_tree_reduce(&flush->tree, &use->used, sizeof use->used, tf_combine_sum);
    tf_tree_reduce(&flush->tree, &use->available, sizeof use->available, tf_combine_sum);
}

static void write_markers(struct tf_flush *flush, void *state, OTF2_MarkerWriter *writer,
                          OTF2_MarkerRef *next)
{
    (void)state;
    if (!flush->windows.size)
        return;
    OTF2_MarkerRef first = *next;
    *next += TF_WINDOW_REASON_N;
    tf_check(flush, OTF2_MarkerWriter_WriteDefMarker(writer, first + TF_WINDOW_SAMPLE, "tracefit",
                                                     "window", OTF2_SEVERITY_NONE));
    tf_check(flush, OTF2_MarkerWriter_WriteDefMarker(writer, first + TF_WINDOW_SLOW, "tracefit",
                                                     "slow step", OTF2_SEVERITY_MEDIUM));
    const struct tf_job_window *window;
    for (size_t i = 0; (window = window_at(flush, i)); i++) {
        char text[96];
        int length = window->steps ? snprintf(text, sizeof text, "%u step%s in full detail",
                                              window->steps, window->steps > 1 ? "s" : "")
                                   : snprintf(text, sizeof text, "full detail");
        if (window->ranks < flush->job.present)
            snprintf(text + length, sizeof text - (size_t)length, ", on %u of %u ranks",
                     window->ranks, flush->job.present);
        tf_check(flush, OTF2_MarkerWriter_WriteMarker(writer, flush->job.start_ns + window->from_ns,
                                                      window->to_ns - window->from_ns,
                                                      first + window->reason,
                                                      OTF2_MARKER_SCOPE_GLOBAL, 0, text));
    }
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    const struct use *use = state;
    (void)index;
    if (place != TF_IN_SUMMARY)
        return;
    tf_json_real(json, "buffer_used", (double)use->used / (double)MAX(use->available, 1));
    tf_json_open(json, "windows", '[');
    const struct tf_job_window *window;
    for (size_t i = 0; (window = window_at(flush, i)); i++) {
        tf_json_open(json, NULL, '{');
        tf_json_uint(json, "from_ns", window->from_ns);
        tf_json_uint(json, "to_ns", window->to_ns);
        tf_json_string(json, "reason", window->reason == TF_WINDOW_SLOW ? "slow" : "sample");
        tf_json_uint(json, "steps", window->steps);
        tf_json_uint(json, "ranks", window->ranks);
        if (window->reason == TF_WINDOW_SLOW) {
            tf_json_uint(json, "slowest_ns", window->slowest_ns);
            tf_json_uint(json, "usual_ns", window->usual_ns);
        }
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');
}

static void say(const struct tf_flush *flush, void *state)
{
    (void)state;
    unsigned count = 0, slow = 0, partial = 0;
    const struct tf_job_window *window;
    for (size_t i = 0; (window = window_at(flush, i)); i++) {
        count++;
        slow += window->reason == TF_WINDOW_SLOW;
        partial += window->ranks < flush->job.present;
    }
    char slowest[48] = "", lacking[48] = "";
    if (slow)
        snprintf(slowest, sizeof slowest, ", %u of them around the slowest steps", slow);
    if (partial)
        snprintf(lacking, sizeof lacking, "; %u not on all ranks", partial);
    if (count)
        tf_flush_say("kept %u window%s in full detail%s%s", count, count > 1 ? "s" : "", slowest,
                     lacking);
}

const struct tf_flush_part tf_windows_flush_part = {
    .state_size = sizeof(struct use),
    .gather = gather,
    .write_markers = write_markers,
    .add_json = add_json,
    .say = say,
};
