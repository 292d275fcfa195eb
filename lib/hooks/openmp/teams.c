#include "hooks/openmp/teams.h"

#include <sys/param.h>

#include "base/assert.h"
#include "hooks/hook.h"
#include "hooks/subsystem.h"
#include "record/core/entries.h"
#include "record/core/threads.h"
#include "record/core/write.h"
#include "record/selective/detail.h"

#define TIMEOUT_NS 1000000000U
#define FEW_TEAMS 32U
#define ENTRY_SIZE 64U

static struct tf_openmp *section;

bool tf_teams_init(void)
{
    struct tf_openmp *none = NULL;
    struct tf_openmp *made = TF_ACQUIRE(section) ?: tf_table_alloc(sizeof *made, TF_NEED_VITAL);
    if (made && TF_SWAP_IF(section, none, made))
        TF_RELEASE(tf_buffer.header->sections[TF_SECTION_OPENMP], tf_ref_of(made));
    return made;
}

/* Null if there is no room. */
static struct tf_team_slot *slot_of(struct tf_thread_state *state)
{
    if (TF_LIKELY(state->team_slot))
        return state->team_slot;
    struct tf_team_slot *slot = tf_entry_alloc(state, TF_NEED_REGION);
    if (!slot) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return NULL;
    }
    slot->thread = tf_ref_of(&state->stored);
    tf_table_publish(&section->slots, slot, &slot->next);
    TF_RELEASE(state->team_slot, slot);
    return slot;
}

void tf_team_fork(struct tf_thread_state *state, struct tf_fork *fork, struct tf_region *parallel)
{
    struct tf_team_slot *slot = slot_of(state);
    /* Each construct numbers its own runs, so that those of one step stay or go together. */
    fork->band = tf_stream_band(state, TF_FETCH_ADD(parallel->sequence, 1));
    fork->serial = slot ? slot->forks++ : 0;
    fork->detail = tf_thread_request(state);
    fork->scope = state->scope;
    fork->start = state->stored.now;
    fork->master = (uint16_t)state->stored.index;
    fork->size = 0;
}

/* A worker takes on its master's detail level and scope for one run, and with null gives them up.
 */
static void follow_master(struct tf_thread_state *state, const struct tf_fork *fork)
{
    state->scope = fork ? fork->scope : 0;
    tf_detail_adopt(state, fork ? fork->detail : 0);
}

static void note_number(struct tf_team_slot *slot, const struct tf_fork *fork, unsigned number)
{
    bool main_team = fork->master == 0 && !fork->outer;
    if (slot->flags & TF_SLOT_MAIN_TEAM)
        return;
    if (main_team || !slot->number) {
        slot->number = (uint16_t)number;
        slot->master = fork->master;
        TF_RELEASE(slot->flags,
                   (slot->flags & TF_SLOT_HELPER) | (main_team ? TF_SLOT_MAIN_TEAM : 0));
    } else if (slot->number != number || slot->master != fork->master) {
        TF_STORE(slot->flags, slot->flags | TF_SLOT_VARIES);
    }
}

void tf_team_mark_helper(struct tf_thread_state *state)
{
    struct tf_team_slot *slot = slot_of(state);
    if (slot)
        TF_STORE(slot->flags, slot->flags | TF_SLOT_HELPER);
}

void tf_team_begin(struct tf_thread_state *state, struct tf_fork *fork, unsigned number,
                   unsigned size)
{
    struct tf_team_slot *slot = slot_of(state);
    if (number)
        follow_master(state, fork);
    struct tf_member member = {tf_ref_of(slot), (uint16_t)state->stored.index};
    /* It is mostly the same as in the last run. Not storing it keeps the cache line shared. */
    if (number < fork->capacity && fork->members[number].slot != member.slot) {
        fork->members[number] = member;
        if (number && slot)
            note_number(slot, fork, number);
    }
    bool entered = tf_enter(state, (uintptr_t)fork->task, state->busy, TF_BY_REGION);
    if (number == 0) {
        fork->size = size <= fork->capacity ? size : 0;
        fork->task_start = entered ? state->stored.now : 0;
    } else if (slot) {
        TF_STORE(slot->joined, 0);
        slot->start = state->stored.now;
        slot->serial = fork->serial;
        slot->band = fork->band;
        TF_IN_ORDER();
        TF_STORE(slot->task, entered ? tf_ref_of(fork->task) : 0);
    }
}

static bool is_team_of(const struct tf_team *team, const struct tf_fork *fork)
{
    if (team->size != fork->size)
        return false;
    for (unsigned i = 0; i < fork->size; i++)
        if (team->threads[i] != fork->members[i].thread || !fork->members[i].slot)
            return false;
    return true;
}

/* Most programs have a few teams, which matter as much as regions. Nesting can make thousands. */
static struct tf_team *allocate_team(struct tf_thread_state *state, uint32_t threads)
{
    uint32_t count = TF_LOAD(section->team_count);
    size_t size = sizeof(struct tf_team) + threads * sizeof(uint16_t);
    if (count >= TF_MAX_TEAMS)
        return NULL;
    struct tf_team *team = tf_table_alloc(size, count < FEW_TEAMS ? TF_NEED_REGION : TF_NEED_HOOK);
    return team || size > ENTRY_SIZE ? team : tf_entry_alloc(state, TF_NEED_HOOK);
}

/* Only one thread at a time can be the master of a given team, so no two make the same. */
static const struct tf_team *find_team(struct tf_thread_state *state, const struct tf_fork *fork)
{
    if (TF_LIKELY(fork->team && is_team_of(fork->team, fork)))
        return fork->team;
    for (unsigned i = 0; i < fork->size; i++)
        if (!fork->members[i].slot)
            return NULL;
    TF_FOR_EACH (struct tf_team, team, section->teams)
        if (is_team_of(team, fork))
            return team;

    struct tf_team *team = allocate_team(state, fork->size);
    if (!team || (team->id = TF_FETCH_ADD(section->team_count, 1) + 1) >= TF_MAX_TEAMS) {
        tf_count_limit(TF_LIMIT_TABLES, 1);
        return NULL;
    }
    team->size = fork->size;
    for (unsigned i = 0; i < fork->size; i++)
        team->threads[i] = fork->members[i].thread;
    tf_table_publish(&section->teams, team, &team->next);
    return team;
}

/* TF_KIND_FORK, or TF_KIND_MEMBER if `requested` is 0. */
static void write_record(struct tf_thread_state *state, unsigned band, uint64_t start,
                         uint32_t team, uint64_t serial, uint32_t requested)
{
    struct tf_record record;
    record.end = state->stored.now;
    record.span = record.end - start;
    record.kind = requested ? TF_KIND_FORK : TF_KIND_MEMBER;
    record.count = requested ? 3 : 2;
    record.fields[0] = team;
    record.fields[1] = serial;
    record.fields[2] = requested;
    tf_stream_write(state, TF_STREAM_TEAM, band, &record);
}

void tf_team_end(struct tf_thread_state *state, struct tf_fork *fork)
{
    TF_ASSERT(fork->size <= fork->capacity);
    const struct tf_team *team = NULL;
    if (fork->size && fork->task_start && tf_stream_keeps(state, TF_STREAM_TEAM, fork->band))
        team = find_team(state, fork);
    for (unsigned i = 1; i < fork->size; i++) {
        struct tf_team_slot *slot = tf_at(fork->members[i].slot);
        if (slot) {
            TF_ASSERT(((struct tf_thread *)tf_at(slot->thread))->index == fork->members[i].thread);
            slot->team = team ? team->id : 0;
            /* Pairs with the loads in tf_team_catch_up and catch_up_all. */
            TF_RELEASE(slot->joined, state->stored.now);
        }
    }
    if (team) {
        fork->team = team;
        write_record(state, fork->band, fork->task_start, team->id, fork->serial, 0);
    } else {
        fork->size = 0;
    }
}

void tf_team_join(struct tf_thread_state *state, const struct tf_fork *fork)
{
    if (fork->size)
        write_record(state, fork->band, fork->start, fork->team->id, fork->serial,
                     MAX(fork->requested, fork->size));
}

/* Leaves a worker's implicit task at `slot->joined`, and its calls a tick apart before that. */
static void end_at_join(struct tf_thread_state *state, struct tf_team_slot *slot)
{
    TF_ASSERT(slot->thread == tf_ref_of(&state->stored));
    tf_ref task = slot->task;
    TF_STORE(slot->task, 0);
    tf_unwind(state, 0);
    uint64_t inner = 0;
    const struct tf_frame *frame = state->stored.top;
    for (; frame->parent && frame->path->region != task; frame = frame->parent)
        inner++;
    if (!frame->parent)
        return;
    tf_set_own(state, TF_OWN_OVERFLOW, false);
    for (; state->stored.top != frame; inner--) {
        tf_advance_to(state, slot->joined - inner);
        tf_leave_finish(state, NULL, 0);
    }
    tf_advance_to(state, slot->joined);
    /* A signal handler may have had events since. Then the team would outlast its join. */
    if (slot->team && state->stored.now == slot->joined)
        write_record(state, slot->band, slot->start, slot->team, slot->serial, 0);
    tf_leave_finish(state, NULL, 0);
}

/* Like tf_hook_begin, but it leaves a changed configuration to the next event: following a new
 * detail level would read the clock, and what is to be written happened earlier. */
static struct tf_thread_state *begin_hook_in_the_past(uintptr_t sp)
{
    struct tf_thread_state *state = tf_self;
    if (!TF_LOAD(state->busy)) {
        TF_STORE(state->busy, sp);
        TF_IN_ORDER();
        if (!(TF_ACQUIRE(state->flags.remote) & ~TF_REMOTE_CONFIG_CHANGED) &&
            TF_ACQUIRE(tf_process.recording) && !TF_ACQUIRE(tf_process.held))
            return state;
        tf_hook_end(state);
    }
    return tf_hook_begin(sp);
}

bool tf_team_catch_up(uintptr_t sp)
{
    struct tf_team_slot *slot = tf_self->team_slot;
    if (!slot || !TF_ACQUIRE(slot->joined))
        return false;
    struct tf_thread_state *state = begin_hook_in_the_past(sp);
    if (state) {
        if (slot->task)
            end_at_join(state, slot);
        follow_master(state, NULL);
        tf_hook_end(state);
    }
    return true;
}

/* Idle workers are still in their region's last barrier. */
static void catch_up_all(void)
{
    if (!section)
        return;
    bool all_held = tf_threads_hold(TIMEOUT_NS);
    TF_FOR_EACH (struct tf_team_slot, slot, section->slots) {
        struct tf_thread_state *state = tf_state_of(tf_at(slot->thread));
        if (tf_thread_is_still(state, all_held) && tf_thread_idle_since(state)) {
            end_at_join(state, slot);
            follow_master(state, NULL);
        }
    }
    tf_threads_release();
}

const struct tf_subsystem tf_openmp_subsystem = {.finish = catch_up_all};
