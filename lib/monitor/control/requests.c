#include "monitor/control/requests.h"

#include <string.h>

#include "base/strbuf.h"
#include "buffer/tables.h"
#include "monitor/control/actions.h"
#include "monitor/control/reload.h"
#include "monitor/control/rule_set.h"
#include "monitor/control/snapshot.h"
#include "monitor/control/unpatch.h"
#include "monitor/progress/progress.h"
#include "output/directory.h"
#include "output/save.h"
#include "patch/patch.h"
#include "record/core/location.h"
#include "record/core/threads.h"
#include "record/selective/detail.h"
#include "settings/value.h"

#define HOLD_TIMEOUT_NS 200000000U
#define MAX_CALLS_SHOWN 1000U

static struct tf_strbuf reply;

static void add_text(const char *text)
{
    tf_strbuf_add(&reply, "\t");
    for (; text && *text; text++)
        tf_strbuf_add(&reply, *text == '\\'   ? "\\\\"
                              : *text == '\t' ? "\\t"
                              : *text == '\n' ? "\\n"
                                              : (char[]){*text, '\0'});
}

static void text_line(const char *name, const char *text)
{
    tf_strbuf_add(&reply, name);
    add_text(text);
    tf_strbuf_add(&reply, "\n");
}

static void number_line(const char *name, uint64_t number)
{
    tf_strbuf_printf(&reply, "%s\t%lu\n", name, number);
}

__attribute__((no_sanitize("thread"))) static void add_totals(void)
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
    number_line("threads", threads);
    number_line("calls", calls);
    number_line("throttled", throttled);
    number_line("used", header->tables_used + bins * header->bin_size);
    number_line("budget", header->budget);
    number_line("reductions", header->step_count);
    number_line("resolution",
                header->cut.band ? tf_ticks_to_ns(UINT64_C(1) << header->cut.band) : 0);
}

static void describe_status(void)
{
    const struct tf_header *header = tf_buffer.header;
    text_line("program", tf_at(header->program));
    text_line("output", tf_output_path());
    text_line("config", tf_reload_path());
    number_line("rules", tf_rule_set_rule_count());
    number_line("rank", TF_LOAD(header->rank));
    number_line("ranks", TF_LOAD(header->ranks));
    number_line("time", tf_monotonic_ns() - header->clock.start.monotonic_ns);
    text_line("level", tf_detail_name(TF_LOAD(tf_process.detail)));
    text_line("functions", tf_detail_name(TF_LOAD(tf_detail_caps[TF_CLASS_FUNCTION])));
    text_line("mpi", tf_detail_name(TF_LOAD(tf_detail_caps[TF_CLASS_MPI_P2P])));
    text_line("openmp", tf_detail_name(TF_LOAD(tf_detail_caps[TF_CLASS_OPENMP])));
    number_line("unpatched", tf_patch_is_off() && (TF_LOAD(header->hooks) & TF_HOOKS_WITH_SLEDS));
    number_line("pcontrol", TF_LOAD(tf_process.pauses));
    number_line("paused", tf_actions_are_paused());
    number_line("full", tf_buffer_is_full());
    number_line("quiet", tf_quiet_ns());
    number_line("stuck", tf_stuck_ns());
    add_totals();
}

static void describe_call(const struct tf_frame *frame, uint64_t now)
{
    const struct tf_region *region = tf_at(frame->path->region);
    const struct tf_module *module = tf_at(TF_ACQUIRE(region->module));
    tf_strbuf_printf(&reply, "call\t%lu",
                     now > frame->start ? tf_ticks_to_ns(now - frame->start) : 0);
    add_text(tf_at(region->name));
    if (!region->name) {
        char id[2 * sizeof module->build_id + 1] = "";
        for (unsigned i = 0; module && i < 2U * module->build_id_size; i++)
            id[i] = "0123456789abcdef"[module->build_id[i / 2] >> (i % 2 ? 0 : 4) & 15];
        add_text(module ? tf_at(module->path) : "");
        add_text(id);
        tf_strbuf_printf(&reply, "\t%lu", region->address - (module ? module->bias : 0));
    }
    tf_strbuf_add(&reply, "\n");
}

static void describe_stacks(void)
{
    tf_locations_read_names();
    tf_threads_hold(HOLD_TIMEOUT_NS);
    uint64_t now = tf_time_after_events();
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        if (thread->kind != TF_THREAD_PROGRAM || TF_LOAD(thread->ended_time))
            continue;
        char name[sizeof thread->name + 1] = "";
        memcpy(name, thread->name, sizeof thread->name);
        tf_strbuf_printf(&reply, "thread\t%u\t%u", tf_thread_number(tf_state_of(thread)),
                         thread->tid);
        add_text(name);
        text_line("", tf_detail_name(tf_detail_of(tf_state_of(thread))));
        if (tf_thread_idle_since(tf_state_of(thread)))
            continue;
        unsigned depth = 0;
        for (const struct tf_frame *frame = thread->top; frame->parent; frame = frame->parent)
            if (depth++ < MAX_CALLS_SHOWN)
                describe_call(frame, now);
        if (depth > MAX_CALLS_SHOWN)
            number_line("more", depth - MAX_CALLS_SHOWN);
    }
    tf_threads_release();
}

/* Returns null, or why it has failed. */
static const char *reload(void)
{
    static char reason[1024];
    /* Without a config file this thread may not call libc, not even to format the reason. */
    if (!tf_reload_path()[0])
        return "it was started without TRACEFIT_CONFIG";
    if (!tf_reload((struct tf_error){reason, sizeof reason}))
        return reason;
    __atomic_fetch_add(&tf_resumes, 1, __ATOMIC_RELEASE);
    return NULL;
}

size_t tf_answer_request(const char *request, char *buffer, size_t size)
{
    reply = tf_strbuf_in(buffer, size);
    const char *reason = NULL;
    int error = 0;
    enum tf_detail level;
    if (strcmp(request, "status") == 0 || strcmp(request, "claim") == 0) {
        error = request[0] == 'c' ? tf_snapshot_claim() : 0;
        describe_status();
    } else if (strcmp(request, "backtrace") == 0) {
        describe_stacks();
    } else if (tf_starts_with(request, "snapshot ")) {
        error = tf_snapshot_save(request + strlen("snapshot "));
    } else if (tf_starts_with(request, "level ") &&
               tf_parse_level(request + strlen("level "), &level)) {
        tf_detail_set_base(level);
        tf_unpatch_if_off();
    } else if (strcmp(request, "reload") == 0) {
        reason = reload();
    } else if (strcmp(request, "resume") == 0) {
        __atomic_fetch_add(&tf_resumes, 1, __ATOMIC_RELEASE);
    } else {
        reason = "it does not know this request";
    }
    if (reason)
        text_line("error", reason);
    else if (error)
        number_line("errno", (uint64_t)error);
    else
        tf_strbuf_add(&reply, "ok\n");
    return reply.length;
}
