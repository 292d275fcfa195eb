#include "read/profile/stacks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system_library.h"
#include "read/summary/json.h"
#include "settings/text.h"

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !tf_starts_with(name, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool is_mpi_library(const char *name)
{
    return starts_with_any(
        name, (const char *const[]){"libmpi.", "libmpi_", "libmpich", "libmpifort", "libmpicxx",
                                    "libopen-pal", "libopen-rte", "libpmix", "libucs.",
                                    "libtracefit-openmpi", "libtracefit-mpich", NULL});
}

static bool is_system_header(const char *file)
{
    return tf_starts_with(file, "/usr/include/") || strstr(file, "/include/c++/") ||
           strstr(file, "/lib/gcc/") || strstr(file, "/lib/clang/");
}

static enum tf_frame_owner owner_of_code(const struct tf_profile_frame *frame)
{
    const char *module = frame->module;
    if (is_mpi_library(module))
        return TF_OWNER_MPI;
    if (tf_starts_with(module, "libtracefit") || tf_starts_with(frame->name, "tracefit_module_"))
        return TF_OWNER_TRACEFIT;
    bool is_stub = !module[0] || strstr(module, "vdso") || strstr(frame->name, "@plt");
    return is_stub || tf_is_system_library(module) || is_system_header(frame->file)
               ? TF_OWNER_SYSTEM
               : TF_OWNER_USER;
}

static enum tf_frame_owner owner_of_region(const struct tf_profile_function *function)
{
    switch (tf_classes[function->class_].paradigm) {
    case TF_PARADIGM_MPI:
        return TF_OWNER_MPI;
    case TF_PARADIGM_COMPILER:
    case TF_PARADIGM_USER:
        return TF_OWNER_USER;
    default:
        return TF_OWNER_SYSTEM;
    }
}

static const char *intern(struct tf_profile *profile, const char *text)
{
    uint32_t index = tf_names_add(&profile->frame_texts, text);
    return profile->frame_texts.texts.at[index];
}

/* Of the functions of that name, the one in the frame's file is the best. */
static uint32_t find_function(struct tf_profile *profile, const struct tf_profile_frame *frame,
                              uint32_t defined)
{
    uint64_t key = tf_pair(tf_names_add(&profile->frame_texts, frame->name),
                           tf_names_add(&profile->frame_texts, frame->file));
    uint32_t best = tf_map_get(&profile->frame_functions, key);
    if (best != TF_NONE)
        return best;
    TF_EACH (function, profile->functions)
        if (function->class_ == TF_CLASS_FUNCTION && strcmp(function->name, frame->name) == 0 &&
            (best == TF_NONE || strcmp(function->file, frame->file) == 0))
            best = (uint32_t)(function - profile->functions.at);
    if (best == TF_NONE) {
        best = (uint32_t)profile->functions.count;
        *TF_APPEND(profile->functions) =
            (struct tf_profile_function){.name = tf_copy_text(frame->name),
                                         .mangled = tf_copy_text(""),
                                         .file = tf_copy_text(frame->file),
                                         .line = defined,
                                         .class_ = TF_CLASS_FUNCTION};
    }
    tf_map_put(&profile->frame_functions, key, best);
    return best;
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static struct tf_profile_frame read_frame(struct tf_profile *profile, const json_t *source)
{
    struct tf_profile_frame frame = {.name = intern(profile, tf_json_text(source, "name")),
                                     .module =
                                         intern(profile, basename(tf_json_text(source, "module"))),
                                     .file = intern(profile, tf_json_text(source, "file")),
                                     .line = (uint32_t)tf_json_count(source, "line"),
                                     .function = TF_NONE,
                                     .inlined = is_set(source, "inlined"),
                                     .after_gap = is_set(source, "after_gap"),
                                     .interrupted = is_set(source, "interrupted")};
    uint64_t region = tf_json_count(source, "region");
    frame.recorded = json_object_get(source, "region") && region < profile->functions.count;
    frame.owner = owner_of_code(&frame);
    if (frame.recorded) {
        const struct tf_profile_function *function = &profile->functions.at[region];
        frame.name = intern(profile, function->name);
        frame.owner = owner_of_region(function);
        frame.function = frame.owner == TF_OWNER_USER ? (uint32_t)region : TF_NONE;
    }
    return frame;
}

static tf_frame_list read_stack(struct tf_profile *profile, const json_t *source)
{
    tf_frame_list stack = {0};
    TF_EACH_ITEM (frame, source)
        *TF_APPEND(stack) = read_frame(profile, frame);
    /* In a stripped program, _start has no name. */
    if (stack.count > 1 && strstr(stack.at[stack.count - 2].name, "libc_start_main"))
        stack.at[stack.count - 1].owner = TF_OWNER_SYSTEM;
    /* MPI has many libraries. What it calls is its own, up to a call back into the executable. */
    bool in_mpi = false;
    for (size_t i = stack.count; i-- > 0;) {
        struct tf_profile_frame *frame = &stack.at[i];
        bool is_users = frame->owner == TF_OWNER_USER;
        in_mpi = frame->owner == TF_OWNER_MPI ||
                 (in_mpi && !(is_users && (frame->recorded || !strstr(frame->module, ".so"))));
        if (in_mpi && frame->owner != TF_OWNER_TRACEFIT)
            frame->owner = TF_OWNER_MPI;
        else if (is_users && !frame->recorded)
            frame->function = find_function(
                profile, frame, (uint32_t)tf_json_count(json_array_get(source, i), "defined"));
    }
    return stack;
}

static enum tf_rank_state state_named(const char *name)
{
    static const char *const names[] = {"finished", "snapshot", "died", "killed", "missing"};
    for (unsigned state = 0; state < sizeof names / sizeof *names; state++)
        if (strcmp(name, names[state]) == 0)
            return state;
    return TF_RANK_FINISHED;
}

static void read_signal(struct tf_profile_ending *ending, const json_t *source)
{
    ending->signal.number = (uint32_t)tf_json_count(source, "number");
    ending->signal.code = (int32_t)json_integer_value(json_object_get(source, "code"));
    ending->signal.time = tf_json_count(source, "time_ns");
    ending->signal.is_fault = json_object_get(source, "address");
    ending->signal.address = strtoull(tf_json_text(source, "address"), NULL, 16);
    ending->signal.overflowed = is_set(source, "stack_overflow");
    ending->signal.is_own = is_set(source, "own");
    ending->signal.sender = (uint32_t)tf_json_count(source, "sender");
    snprintf(ending->signal.sender_name, sizeof ending->signal.sender_name, "%s",
             tf_json_text(source, "sender_name"));
}

void tf_profile_read_ending(struct tf_profile *profile, const json_t *source)
{
    struct tf_profile_rank *rank = &profile->ranks.at[profile->ranks.count - 1];
    TF_EACH_ITEM (thread, json_object_get(source, "threads"))
        rank->threads.at[thread_index].stack =
            read_stack(profile, json_object_get(thread, "stack"));

    const json_t *own = json_object_get(source, "ending"), *status = json_object_get(own, "status");
    struct tf_profile_ending *ending = &rank->ending;
    *ending = (struct tf_profile_ending){
        .state = state_named(tf_json_text(source, "state")),
        .time = own ? tf_json_count(own, "time_ns") : rank->end,
        .is_provisional = is_set(own, "provisional"),
        .status = status ? (int32_t)json_integer_value(status) : TF_NO_STATUS,
        .thread = json_object_get(own, "thread") ? (uint32_t)tf_json_count(own, "thread") : TF_NONE,
        .stack = read_stack(profile, json_object_get(own, "stack"))};
    for (unsigned cause = 0; cause < TF_CAUSE_N; cause++)
        if (strcmp(tf_json_text(own, "cause"), tf_cause_name(cause)) == 0)
            ending->cause = cause;
    read_signal(ending, json_object_get(own, "signal"));
}

void tf_profile_read_older_endings(struct tf_profile *profile)
{
    TF_EACH_ITEM (entry, json_object_get(profile->summary->json, "per_rank")) {
        uint32_t signal = (uint32_t)tf_json_count(entry, "signal");
        if (entry_index >= profile->ranks.count || !signal || json_object_get(entry, "ending"))
            continue;
        struct tf_profile_ending *ending = &profile->ranks.at[entry_index].ending;
        ending->cause = TF_CAUSE_SIGNAL;
        ending->signal.number = signal;
        ending->signal.time = ending->time;
    }
}
