#include "hooks/sample/stack.h"

#include <string.h>
#include <sys/auxv.h>

#include "image/openmp.h"
#include "record/core/frame.h"
#include "record/core/region.h"
#include "settings/text.h"

static tf_ref define(struct tf_thread_state *state, const char *name, uintptr_t address,
                     unsigned flags)
{
    struct tf_region_spec spec = {.name = name,
                                  .address = address,
                                  .class_ = TF_CLASS_SAMPLE,
                                  .role = name ? TF_ROLE_ARTIFICIAL : TF_ROLE_FUNCTION,
                                  .flags = flags};
    return tf_ref_of(tf_region_define(state, &spec));
}

tf_ref tf_sampled_name(struct tf_thread_state *state, const char *name, unsigned flags)
{
    return define(state, name, 0, flags);
}

static enum tf_code_owner owner_of(const char *file)
{
    static const struct {
        const char *prefix;
        enum tf_code_owner owner;
    } libraries[] = {{"libtracefit", TF_CODE_OF_TRACEFIT}, {"libgomp", TF_CODE_OF_OPENMP},
                     {"libomp.", TF_CODE_OF_OPENMP},       {"libomp-", TF_CODE_OF_OPENMP},
                     {"libiomp5", TF_CODE_OF_OPENMP},      {"libmpi.", TF_CODE_OF_MPI},
                     {"libmpi_", TF_CODE_OF_MPI},          {"libmpich", TF_CODE_OF_MPI},
                     {"libmpifort", TF_CODE_OF_MPI},       {"libmpicxx", TF_CODE_OF_MPI}};
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (tf_starts_with(file, libraries[i].prefix))
            return libraries[i].owner;
    return TF_CODE_OF_PROGRAM;
}

struct tf_sampled_function tf_sampled_function(struct tf_thread_state *state,
                                               const struct tf_loaded *loaded, uintptr_t address)
{
    enum tf_code_owner owner = loaded ? owner_of(basename(loaded->path)) : TF_CODE_OF_PROGRAM;
    const char *name = !loaded                                            ? "(code of no file)"
                       : owner == TF_CODE_OF_TRACEFIT                     ? "(tracefit)"
                       : loaded->module.low == getauxval(AT_SYSINFO_EHDR) ? "(vdso)"
                                                                          : NULL;
    return (struct tf_sampled_function){define(state, name, name ? 0 : address, 0), owner};
}

/* A call that has jumped to code without hooks has ended, though its frame waits for the next
 * event. */
__attribute__((no_sanitize("thread"))) static const struct tf_frame *
top_of(const struct tf_thread_state *thread)
{
    const struct tf_frame *top = TF_ACQUIRE(thread->stored.top);
    for (bool ended = TF_LOAD(thread->flags.own) & TF_OWN_TAIL; ended && top->parent;
         top = top->parent)
        ended = top->exit_flags & TF_EXIT_CHAINED;
    return top;
}

__attribute__((no_sanitize("thread"))) void
tf_stack_begin(struct tf_stack *stack, const struct tf_thread_state *thread, bool of_call)
{
    const struct tf_frame *top = thread ? top_of(thread) : NULL;
    stack->anchor = top ? TF_LOAD(top->path) : NULL;
    stack->limit = top ? TF_LOAD(top->sp) : UINTPTR_MAX;
    const struct tf_region *region = top ? tf_at(stack->anchor->region) : NULL;
    stack->of_call = of_call;
    stack->is_covered = region
                            ? region->activity != TF_ACTIVITY_USEFUL
                            : top && (thread->is_worker || tf_is_openmp_helper(thread->team_slot));
    stack->in_hook = top && !of_call && TF_LOAD(thread->busy);
    stack->in_runtime = false;
    stack->frames = stack->runtime_depth = stack->depth = 0;
}

/* An OpenMP construct or a user's region has no frame of its own. It is inside the functions that
 * were found when it began. */
static bool is_around_anchor(const struct tf_path *path, tf_ref function)
{
    for (; path && path->region; path = tf_at(path->parent)) {
        const struct tf_region *region = tf_at(path->region);
        if (region->class_ == TF_CLASS_FUNCTION || region->activity == TF_ACTIVITY_MPI)
            return false;
        if (path->region == function)
            return true;
    }
    return false;
}

/* The body of a task is called by the OpenMP runtime. What lies beyond is not inside the task. */
static void cut_at_runtime(struct tf_stack *stack, bool met_anchor)
{
    const struct tf_region *anchor = stack->anchor ? tf_at(stack->anchor->region) : NULL;
    if (stack->runtime_depth && anchor && anchor->class_ == TF_CLASS_OPENMP &&
        (!met_anchor || anchor->role == TF_ROLE_CODE || anchor->role == TF_ROLE_TASK))
        stack->depth = stack->runtime_depth - 1;
}

bool tf_stack_add(struct tf_thread_state *state, struct tf_stack *stack,
                  struct tf_sampled_function function, uintptr_t place)
{
    if (!stack->frames)
        stack->innermost = function.region;
    if (place >= stack->limit || is_around_anchor(stack->anchor, function.region)) {
        cut_at_runtime(stack, true);
        return false;
    }
    if (stack->frames++ == TF_MAX_SAMPLED_DEPTH - 2) {
        tf_stack_end(state, stack, false);
        return false;
    }
    /* What a hook calls is its own, and our wrappers are no part of the program's call paths. */
    if (function.owner == TF_CODE_OF_TRACEFIT && stack->in_hook) {
        stack->in_hook = false;
        stack->depth = stack->runtime_depth = 0;
    } else if (function.owner == TF_CODE_OF_TRACEFIT && (stack->of_call || stack->frames > 1)) {
        return true;
    }
    if (function.owner == TF_CODE_OF_OPENMP && !stack->in_runtime)
        stack->runtime_depth = stack->depth + 1;
    stack->in_runtime = function.owner == TF_CODE_OF_OPENMP;
    if (function.owner == TF_CODE_OF_PROGRAM || !stack->of_call)
        stack->regions[stack->depth++] = function.region;
    return true;
}

void tf_stack_end(struct tf_thread_state *state, struct tf_stack *stack, bool is_outermost)
{
    if (is_outermost)
        cut_at_runtime(stack, false);
    else
        stack->regions[stack->depth++] = tf_sampled_name(state, "(unknown callers)", 0);
}
