#include "monitor/control/requests.h"

#include <string.h>

#include "buffer/tables.h"
#include "monitor/control/actions.h"
#include "monitor/control/reload.h"
#include "monitor/control/rule_set.h"
#include "monitor/control/snapshot.h"
#include "monitor/control/unpatch.h"
#include "output/directory.h"
#include "output/save.h"
#include "patch/patch.h"
#include "record/core/location.h"
#include "record/core/threads.h"
#include "record/selective/detail.h"

#define HOLD_TIMEOUT_NS 200000000U
#define MAX_CALLS_SHOWN 1000U

static void add_text(struct tf_strbuf *reply, const char *text)
{
    tf_strbuf_add(reply, "\t");
    for (; text && *text; text++)
        tf_strbuf_add(reply, *text == '\\'   ? "\\\\"
                             : *text == '\t' ? "\\t"
                             : *text == '\n' ? "\\n"
                                             : (char[]){*text, '\0'});
}

static void add_number(struct tf_strbuf *reply, uint64_t number)
{
    tf_strbuf_add(reply, "\t");
    tf_strbuf_add_number(reply, number);
}

static void text_line(struct tf_strbuf *reply, const char *name, const char *text)
{
    tf_strbuf_add(reply, name);
    add_text(reply, text);
    tf_strbuf_add(reply, "\n");
}

static void number_line(struct tf_strbuf *reply, const char *name, uint64_t number)
{
    tf_strbuf_add(reply, name);
    add_number(reply, number);
    tf_strbuf_add(reply, "\n");
}

__attribute__((no_sanitize("thread"))) static void add_totals(struct tf_strbuf *reply)
{
    const struct tf_header *header = tf_buffer.header;
    uint64_t calls = 0, threads = 0, throttled = 0;
    TF_FOR_EACH (struct tf_thread, thread, header->threads) {
        threads += thread->kind == TF_THREAD_PROGRAM && !thread->ended_time;
        TF_FOR_EACH (struct tf_path, path, thread->paths)
            calls += thread->kind == TF_THREAD_PROGRAM ? path->calls : 0;
    }
    TF_FOR_EACH (struct tf_region, region, header->regions)
        throttled += (region->flags & TF_REGION_THROTTLED) != 0;
    uint64_t bins = header->bins_used - (tf_buffer.free_head ? tf_buffer.free_count : 0);
    number_line(reply, "threads", threads);
    number_line(reply, "calls", calls);
    number_line(reply, "throttled", throttled);
    number_line(reply, "used", header->tables_used + bins * header->bin_size);
    number_line(reply, "budget", header->budget);
    number_line(reply, "reductions", header->step_count);
    number_line(reply, "resolution",
                header->cut.band ? tf_ticks_to_ns(UINT64_C(1) << header->cut.band) : 0);
}

static void describe_status(struct tf_strbuf *reply)
{
    const struct tf_header *header = tf_buffer.header;
    text_line(reply, "program", tf_at(header->program));
    text_line(reply, "output", tf_output_path());
    text_line(reply, "config", tf_reload_path());
    number_line(reply, "rules", tf_rule_set_rule_count());
    number_line(reply, "rank", TF_LOAD(header->rank));
    number_line(reply, "ranks", TF_LOAD(header->ranks));
    number_line(reply, "time", tf_monotonic_ns() - header->clock.start.monotonic_ns);
    text_line(reply, "level", tf_detail_name(TF_LOAD(tf_process.detail)));
    text_line(reply, "functions", tf_detail_name(TF_LOAD(tf_detail_caps[TF_CLASS_FUNCTION])));
    text_line(reply, "mpi", tf_detail_name(TF_LOAD(tf_detail_caps[TF_CLASS_MPI_P2P])));
    text_line(reply, "openmp", tf_detail_name(TF_LOAD(tf_detail_caps[TF_CLASS_OPENMP])));
    number_line(reply, "unpatched",
                tf_patch_is_off() && (TF_LOAD(header->hooks) >> TF_HOOK_XRAY & 1));
    number_line(reply, "pcontrol", TF_LOAD(tf_process.pauses));
    number_line(reply, "paused", tf_actions_are_paused());
    number_line(reply, "full", tf_buffer_is_full());
    add_totals(reply);
}

static void describe_call(struct tf_strbuf *reply, const struct tf_frame *frame, uint64_t now)
{
    const struct tf_region *region = tf_at(frame->path->region);
    const struct tf_module *module = tf_at(TF_ACQUIRE(region->module));
    tf_strbuf_add(reply, "call");
    add_number(reply, now > frame->start ? tf_ticks_to_ns(now - frame->start) : 0);
    add_text(reply, tf_at(region->name));
    if (!region->name) {
        char id[2 * sizeof module->build_id + 1] = "";
        for (unsigned i = 0; module && i < 2U * module->build_id_size; i++)
            id[i] = "0123456789abcdef"[module->build_id[i / 2] >> (i % 2 ? 0 : 4) & 15];
        add_text(reply, module ? tf_at(module->path) : "");
        add_text(reply, id);
        add_number(reply, region->address - (module ? module->bias : 0));
    }
    tf_strbuf_add(reply, "\n");
}

static void describe_stacks(struct tf_strbuf *reply)
{
    tf_locations_read_names();
    tf_threads_hold(HOLD_TIMEOUT_NS);
    uint64_t now = tf_time_after_events();
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        if (thread->kind != TF_THREAD_PROGRAM || TF_LOAD(thread->ended_time))
            continue;
        char name[sizeof thread->name + 1] = "";
        memcpy(name, thread->name, sizeof thread->name);
        tf_strbuf_add(reply, "thread");
        add_number(reply, thread->index);
        add_number(reply, thread->tid);
        add_text(reply, name);
        add_text(reply, tf_detail_name(tf_detail_of(tf_state_of(thread))));
        tf_strbuf_add(reply, "\n");
        if (tf_thread_idle_since(tf_state_of(thread)))
            continue;
        unsigned depth = 0;
        for (const struct tf_frame *frame = thread->top; frame->parent; frame = frame->parent)
            if (depth++ < MAX_CALLS_SHOWN)
                describe_call(reply, frame, now);
        if (depth > MAX_CALLS_SHOWN)
            number_line(reply, "more", depth - MAX_CALLS_SHOWN);
    }
    tf_threads_release();
}

static bool set_level(const char *name)
{
    for (unsigned level = 0; level < TF_DETAIL_N; level++) {
        if (strcmp(name, tf_detail_name(level)) == 0) {
            tf_detail_set_base(level);
            tf_unpatch_if_off();
            return true;
        }
    }
    return false;
}

static const char *argument_of(const char *request, const char *verb)
{
    size_t length = strlen(verb);
    return strncmp(request, verb, length) == 0 && request[length] == ' ' ? request + length + 1
                                                                         : NULL;
}

static void add_result(struct tf_strbuf *reply, int error)
{
    if (error)
        number_line(reply, "errno", (uint64_t)error);
    else
        tf_strbuf_add(reply, "ok\n");
}

static void reload(struct tf_strbuf *reply)
{
    /* Without a config file this thread may not call libc, not even to format the reason. */
    char reason[1024] = "it was started without TRACEFIT_CONFIG";
    if (tf_reload_path()[0] && tf_reload((struct tf_error){reason, sizeof reason})) {
        tf_actions_resume();
        add_result(reply, 0);
    } else {
        text_line(reply, "error", reason);
    }
}

void tf_request_handle(const char *request, struct tf_strbuf *reply)
{
    const char *argument;
    if (strcmp(request, "status") == 0 || strcmp(request, "claim") == 0) {
        int error = request[0] == 'c' ? tf_snapshot_claim() : 0;
        describe_status(reply);
        add_result(reply, error);
    } else if (strcmp(request, "backtrace") == 0) {
        describe_stacks(reply);
        add_result(reply, 0);
    } else if ((argument = argument_of(request, "snapshot"))) {
        add_result(reply, tf_snapshot_save(argument));
    } else if ((argument = argument_of(request, "level")) && set_level(argument)) {
        add_result(reply, 0);
    } else if (strcmp(request, "reload") == 0) {
        reload(reply);
    } else if (strcmp(request, "resume") == 0) {
        tf_actions_resume();
        add_result(reply, 0);
    } else {
        text_line(reply, "error", "it does not know this request");
    }
}
