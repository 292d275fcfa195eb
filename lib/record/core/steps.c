#include "record/core/steps.h"

#include <sys/param.h>

#include "base/hash.h"
#include "buffer/tables.h"
#include "record/core/key.h"
#include "reduce/choose.h"

#define REPEATS 3U       /* of a function, before it can be the beat */
#define MAX_DEPTH 48U    /* of such a function */
#define REFILLS_APART 5U /* between two looks at the stack */

/* A function's entry costs more as the beat. So a step has about 10 us, or some 64 calls. */
#define SHORTEST_STEP 2048U
#define SMALLEST_STEP 200U

/* A beat with fewer steps than this may be one of the start-up, and is soon given up. */
#define PROBATION 32U
#define PROBATION_FACTOR 16U

#define SITES 16U
#define SITE_PATIENCE 8U /* repeats of another site, before the beat's is taken to be over */

static struct steps {
    uint64_t number;
    uint64_t origin;
    uint64_t collectives, last_site;
    uint32_t refills;
    uint64_t small_until; /* a value of tf_sealed_ever() */
    uint8_t small_depth;
    bool in_stretches; /* the last step was one */

    struct beat {
        struct tf_path *path;
        uint64_t site;
        uint8_t depth;
        bool beats_sites;
        bool had_collective;  /* in its last step */
        uint64_t count;       /* of its beats so far */
        uint64_t sealed;      /* tf_sealed_ever() at the first */
        uint64_t collectives; /* at the last */
        uint64_t checked, checked_sealed;
    } beat;

    /* Those that came since the beat's site last did. */
    struct site {
        uint64_t site, sealed;
        uint64_t count, beat_count;
    } sites[SITES];
} self;

static void set_beat(struct tf_path *path, uint64_t site)
{
    if (self.beat.path)
        tf_path_flag(self.beat.path, TF_KEY_BEAT, false);
    TF_STORE(self.beat.path, path);
    self.beat.site = site;
    self.beat.beats_sites = self.beat.had_collective = false;
    self.beat.count = 0;
    if (path)
        tf_path_flag(path, TF_KEY_BEAT, true);
}

void tf_steps_start(void)
{
    TF_STORE(self.origin, tf_ticks());
}

void tf_steps_init(void)
{
    self.beat.path = NULL;
    set_beat(NULL, 0);
    self.collectives = self.small_until = self.refills = 0;
    self.in_stretches = false;
    for (unsigned i = 0; i < SITES; i++)
        self.sites[i].site = 0;
    tf_steps_start();
}

static bool has_beat(void)
{
    return self.beat.path || self.beat.site;
}

uint64_t tf_step_number(void)
{
    return TF_LOAD(self.number);
}

static void choose(const struct tf_step *step)
{
    TF_STORE(self.number, self.number + 1);
    self.in_stretches = !step->is_whole;
    tf_choose_step(step);
}

/* The last tick of a step that ends at `ticks`. The clock may have stepped back. */
static uint64_t end_at(const struct tf_thread_state *state, uint64_t ticks)
{
    return MAX(MAX(ticks, state->stored.now), tf_held_from());
}

static void end_stretch(uint64_t to)
{
    uint64_t from = tf_held_from(), origin = MIN(TF_LOAD(self.origin), to);
    struct tf_step step = {to,
                           (MAX(from, origin) - origin) >> TF_STRETCH_SHIFT,
                           (to - origin) >> TF_STRETCH_SHIFT,
                           false,
                           false,
                           !self.in_stretches};
    choose(&step);
}

/* Collectives are the better count, since ranks may differ in their functions. A function counts
 * its own calls if only some of them have one. */
static void end_step(uint64_t to)
{
    struct beat *beat = &self.beat;
    uint64_t collectives = TF_LOAD(self.collectives);
    bool has_collective = collectives > beat->collectives;
    if (!beat->count) {
        end_stretch(to);
        beat->sealed = tf_sealed_ever();
    } else {
        struct tf_step step = {to,         beat->collectives + 1, collectives, true,
                               beat->path, self.in_stretches};
        if (beat->path && !(has_collective && beat->had_collective))
            step.first = step.last = beat->path->calls;
        choose(&step);
    }
    beat->had_collective = has_collective;
    beat->collectives = collectives;
    beat->count++;
}

/* What the profile says of an open call's path. */
struct candidate {
    const struct tf_frame *frame;
    uint64_t time, callers_time;
};

/* Without the time before the ranks met, which is mostly MPI's start. */
static uint64_t time_of_caller(const struct tf_thread_state *state, const struct tf_frame *caller)
{
    uint64_t now = state->stored.now, start = MAX(caller->start, TF_LOAD(self.origin));
    return (caller->parent ? caller->path->inclusive : 0) + now - MIN(start, now);
}

static bool may_be_beat(const struct tf_path *path)
{
    if (path->calls < REPEATS || path->flags)
        return false;
    const struct tf_region *region = tf_at(path->region);
    return tf_classes[region->class_].paradigm != TF_PARADIGM_MPI;
}

/* The outermost open call that repeats regularly, in steps that the buffer can hold. */
static bool find_candidate(const struct tf_thread_state *state, struct candidate *found)
{
    uint64_t now = state->stored.now;
    const struct tf_frame *frame = &state->root;
    unsigned depths = tf_sealed_ever() < self.small_until ? self.small_depth : MAX_DEPTH;
    while (frame != state->stored.top && (frame = frame->child)->depth < depths) {
        if (!may_be_beat(frame->path))
            continue;
        *found =
            (struct candidate){frame, frame->path->inclusive, time_of_caller(state, frame->parent)};
        if (frame->path == self.beat.path)
            return true;
        uint64_t period = found->callers_time / frame->path->calls;
        uint64_t bin_time = (now - MIN(TF_LOAD(self.origin), now)) / (tf_sealed_ever() + 1) + 1;
        if (period / bin_time > tf_step_limit() * 3 / 4 || now - frame->start > 4 * period)
            continue;
        return period >= SHORTEST_STEP || period * tf_buffer.bin_size >= SMALLEST_STEP * bin_time;
    }
    return false;
}

static bool is_better_function(const struct candidate *candidate)
{
    const struct tf_path *path = candidate->frame->path, *beat = self.beat.path;
    bool matters = 8 * candidate->time >= candidate->callers_time;
    if (candidate->frame->depth < self.beat.depth)
        return matters;
    /* In a loop that has no function of its own: one that comes earlier in its body, or one that
     * is not in an inner loop. */
    return path->parent == beat->parent && !self.beat.beats_sites &&
           (path->calls == beat->calls + 1 || (matters && 3 * path->calls < 2 * beat->calls));
}

static void look_at_stack(const struct tf_thread_state *state, bool in_collective)
{
    struct candidate candidate;
    if (state->stored.index || !find_candidate(state, &candidate))
        return;
    struct tf_path *path = candidate.frame->path;
    bool beats_sites = 2 * candidate.time >= candidate.callers_time &&
                       (in_collective || 2 * TF_LOAD(self.collectives) < path->calls);
    if (path != self.beat.path) {
        if ((self.beat.site || in_collective) && !beats_sites)
            return;
        if (self.beat.path && !is_better_function(&candidate) &&
            !(in_collective && !self.beat.beats_sites))
            return;
        set_beat(path, 0);
        self.beat.depth = candidate.frame->depth;
    }
    self.beat.beats_sites |= beats_sites;
}

static uint64_t most_bins_of_step(void)
{
    const struct beat *beat = &self.beat;
    uint64_t limit = tf_step_limit();
    if (beat->count < 2 || beat->count >= PROBATION)
        return limit;
    uint64_t mean = (tf_sealed_ever() - tf_held_bins() - beat->sealed) / (beat->count - 1);
    return MIN(limit, MAX(PROBATION_FACTOR * (mean + 1), tf_window_bins()));
}

void tf_steps_at_refill(struct tf_thread_state *state)
{
    if (!tf_buffer.holds || ++self.refills % REFILLS_APART)
        return;
    if (tf_held_bins() > (has_beat() ? most_bins_of_step() : tf_window_bins() / 4)) {
        set_beat(NULL, 0);
        end_stretch(end_at(state, tf_ticks()));
    }
    look_at_stack(state, false);
}

/* A function is given up if its steps have turned out small. No other as deep is tried until the
 * run has recorded twice as much, since its siblings may be no better. */
static void beat_of_function(uint64_t to)
{
    struct beat *beat = &self.beat;
    if (beat->count % PROBATION == 0) {
        uint64_t bytes = (tf_sealed_ever() - beat->checked_sealed) * tf_buffer.bin_size;
        if (beat->count && to - beat->checked < PROBATION * SHORTEST_STEP / 2 &&
            bytes + tf_buffer.bin_size < PROBATION * SMALLEST_STEP / 2) {
            self.small_depth = beat->depth;
            self.small_until = 2 * tf_sealed_ever() + PROBATION;
            set_beat(NULL, 0);
            return;
        }
        beat->checked = to;
        beat->checked_sealed = tf_sealed_ever();
    }
    end_step(to);
}

void tf_steps_at_call(struct tf_thread_state *state, uint64_t key)
{
    const struct tf_path *path = TF_LOAD(self.beat.path);
    if (!path || state->stored.index || tf_path_key(path) != key ||
        path->parent != tf_calling_path(state, state->stored.top)->context ||
        !tf_lock(&tf_buffer.lock, state))
        return;
    /* The time is read under the lock, so that no bin of the step has a later record. */
    if (!tf_buffer.holds)
        set_beat(NULL, 0);
    else if (path == self.beat.path)
        beat_of_function(end_at(state, tf_ticks() - 1));
    tf_unlock(&tf_buffer.lock);
}

static void note_site(uint64_t site)
{
    struct site *seen = &self.sites[tf_scramble(site) % SITES];
    bool repeats = seen->site == site &&
                   tf_sealed_ever() - seen->sealed <= tf_step_limit() * 3 / 4 &&
                   (!self.beat.site || seen->beat_count == self.beat.count);
    *seen = (struct site){site, tf_sealed_ever(), repeats ? seen->count + 1 : 0, self.beat.count};
    /* The first site to repeat begins the body of the loop, so the one before it ends that. */
    if (seen->count >= (self.beat.site ? SITE_PATIENCE : 1))
        set_beat(NULL, self.beat.site ? site : self.last_site);
}

void tf_steps_at_collective(struct tf_thread_state *state, uint64_t site)
{
    TF_STORE(self.collectives, self.collectives + 1);
    if (!state || !TF_LOAD(tf_buffer.holds) || !tf_lock(&tf_buffer.lock, state))
        return;
    if (tf_buffer.holds) {
        look_at_stack(state, true);
        if (!self.beat.beats_sites && site != self.beat.site)
            note_site(site);
        if (site == self.beat.site)
            end_step(end_at(state, tf_ticks()));
        self.last_site = site;
    }
    tf_unlock(&tf_buffer.lock);
}
