/* Work that waited for a CPU. It is bad placement if the job's own threads were in each other's
 * way, and otherwise a busy machine.
 *
 * To wait for a CPU while polling in MPI costs nothing, and neither does it on a rank that has time
 * to spare. */
#include <math.h>
#include <stdlib.h>

#include "analysis/efficiency.h"
#include "analysis/findings/crowding.h"
#include "analysis/findings/detector.h"
#include "analysis/findings/sites.h"
#include "analysis/machine.h"

#define LEAST_NS 100e6
#define LEAST_SHARE 0.15
#define LEAST_LASTING_SHARE 0.05
/* Work that is blocked for more than the rest of its time needs no CPU of its own. */
#define COMPUTING_SHARE 0.8
/* Threads are in each other's way if they want this many times the CPUs that they have. */
#define CROWDED 1.2

/* What the rank's other threads cost its main thread, which waits for them. Where there are more
 * than CPUs they take turns, though each alone may wait little. In a team whose work is blocked,
 * the threads that want a CPU are those that spin at a barrier. */
static double loss_by_threads(const struct tf_profile *profile, const struct tf_profile_rank *rank)
{
    double loss = 0;
    TF_EACH (binding, rank->machine.bindings) {
        double turns = binding->ran / fmax(1, tf_cpus_in(binding)) - binding->most_ran;
        loss = fmax(loss, fmax(binding->most_waited, fmin(turns, binding->waited)));
    }
    if (rank->workers)
        loss *= rank->machine.runnable_useful;
    return loss * tf_time_held(profile) / fmax(1, (double)profile->duration);
}

/* Gives each rank's loss, and returns the job's. */
static double find_losses(const struct tf_profile *profile, double *losses)
{
    double *busy = tf_allocate(profile->ranks.count, sizeof *busy), by_all = INFINITY;
    TF_EACH (rank, profile->ranks) {
        if (rank->missing)
            continue;
        size_t index = (size_t)(rank - profile->ranks.at);
        struct tf_rank_time time = tf_time_of_rank(rank);
        struct tf_taken_time taken = tf_taken_from(rank);
        double runnable = rank->machine.is_known ? rank->machine.runnable_useful : 1;
        double ran = fmax(0, runnable * time.main[TF_ACTIVITY_USEFUL] - taken.useful);
        busy[index] = tf_sum_of(time.main) - time.main[TF_ACTIVITY_MPI];
        losses[index] = fmax(taken.useful, fmin(loss_by_threads(profile, rank), busy[index] - ran));
        /* Where all ranks compute, the one whose turn it is may be waiting for a CPU in MPI. */
        bool computes = rank->machine.is_known && runnable > COMPUTING_SHARE;
        by_all = fmin(by_all, computes ? taken.useful + taken.waiting : 0);
    }
    double gain = tf_gain_of(profile, busy, losses);
    TF_EACH (rank, profile->ranks)
        if (!rank->missing && by_all > gain)
            losses[rank - profile->ranks.at] = fmax(losses[rank - profile->ranks.at], by_all);
    gain = fmax(gain, isinf(by_all) ? 0 : by_all);
    free(busy);
    return gain;
}

static const struct tf_profile_binding *worst_binding(const struct tf_profile_rank *rank)
{
    const struct tf_profile_binding *worst = NULL;
    TF_EACH (binding, rank->machine.bindings)
        if (binding->threads && (!worst || binding->waited > worst->waited))
            worst = binding;
    return worst;
}

static struct tf_phrase cpus_phrase(const struct tf_profile_binding *binding)
{
    return tf_phrase("CPU%s %.40s", tf_cpus_in(binding) > 1 ? "s" : "",
                     tf_short_name(binding->cpus, 64).text);
}

/* What a finding about one rank rests on. */
struct cpu_case {
    const struct tf_profile *profile;
    uint32_t rank;
    const struct tf_profile_machine *machine;
    const struct tf_profile_binding *binding; /* or null */
    struct tf_crowding crowding;
    double span;   /* that the machine's figures cover */
    double others; /* the time that other processes had of the CPUs */
};

static bool wants_more_cpus(const struct cpu_case *it)
{
    const struct tf_crowding *crowding = &it->crowding;
    return crowding->threads > crowding->cpus &&
           crowding->ran + crowding->waited > CROWDED * crowding->cpus * it->span;
}

static bool is_crowded(const struct cpu_case *it)
{
    const struct tf_profile_machine *machine = it->machine;
    bool is_bound = it->crowding.cpus < machine->cpus;
    bool fills_host =
        it->crowding.host_ran > it->others + machine->stolen && machine->idle < machine->busy;
    return wants_more_cpus(it) && (is_bound || fills_host);
}

static void describe_binding(struct tf_finding *finding, const struct cpu_case *it)
{
    const struct tf_crowding *crowding = &it->crowding;
    struct tf_phrase rank = tf_rank_phrase(it->profile, it->rank), cpus = cpus_phrase(it->binding);
    uint32_t each = (crowding->host_threads + crowding->host_ranks - 1) / crowding->host_ranks;
    uint32_t most = it->machine->cpus / crowding->host_ranks;
    if (crowding->ranks > 1)
        finding->headline = tf_format(
            "Bad placement: %s shares %s with rank %u%s.", rank.text, cpus.text, crowding->other,
            crowding->ranks > 2 ? tf_phrase(" and %u more", crowding->ranks - 2).text : "");
    else
        finding->headline = tf_format("Bad placement: %s has %u busy threads that are bound to %s.",
                                      rank.text, crowding->threads, cpus.text);
    finding->detail = tf_format(
        "On that host the job has %u busy threads, and is bound to %u of its %s.",
        crowding->host_threads, crowding->host_cpus, tf_plural(it->machine->cpus, "CPU").text);
    if (each == 1)
        finding->advice =
            tf_copy_text("Give each rank a core: mpirun --map-by core --bind-to core, or "
                         "srun --cpu-bind=cores.");
    else if (each > most && most)
        finding->advice =
            tf_format("Set OMP_NUM_THREADS=%u, and give each rank as many cores: mpirun "
                      "--map-by slot:PE=%u, or srun -c %u.",
                      most, most, most);
    else
        finding->advice =
            tf_format("Give each rank %u cores: mpirun --map-by slot:PE=%u, or srun -c "
                      "%u. Check OMP_PLACES too.",
                      each, each, each);
}

static void describe_too_many(struct tf_finding *finding, const struct cpu_case *it)
{
    const struct tf_crowding *crowding = &it->crowding;
    bool threaded = crowding->threads > crowding->ranks;
    finding->headline =
        tf_format("Bad placement: %u busy %s share %s, as for %s.", crowding->threads,
                  threaded ? "threads" : "ranks", tf_plural(crowding->cpus, "CPU").text,
                  tf_rank_phrase(it->profile, it->rank).text);
    finding->detail = tf_format("The job has no more on that host than %s, so they take turns.",
                                cpus_phrase(it->binding).text);
    if (threaded && crowding->ranks <= crowding->cpus)
        finding->advice = tf_format("Ask for a core for each, or set OMP_NUM_THREADS=%u.",
                                    crowding->cpus / crowding->ranks);
    else
        finding->advice = tf_format("Ask for a core for each, or start at most %s on such a host.",
                                    tf_plural(crowding->cpus, "rank").text);
}

static void describe_busy(struct tf_finding *finding, const struct cpu_case *it, double loss)
{
    const struct tf_profile_machine *machine = it->machine;
    double all = machine->busy + machine->idle + machine->stolen;
    const char *advice =
        "Ask for whole nodes (sbatch --exclusive), or see with top what else runs there.";
    finding->headline = tf_format("Busy machine: %s waited about %s for a CPU.",
                                  tf_rank_phrase(it->profile, it->rank).text, tf_time(loss).text);
    if (all <= 0) {
        finding->detail = tf_copy_text("Other processes had the CPUs, or other ranks of the job.");
    } else if (machine->stolen > it->others && tf_stolen_share(machine) * it->span > loss / 2) {
        finding->detail = tf_format("The hypervisor took %.0f %% of the time of that host's CPUs.",
                                    100 * machine->stolen / all);
        advice = "Use a virtual machine with cores of its own, or another host.";
    } else if (it->others > loss / 4) {
        finding->detail =
            tf_format("Other processes%s used %.0f %% of the %s that the job has on that host.",
                      it->profile->part.cuts_ranks ? " or ranks" : "", 100 * it->others / all,
                      tf_plural(machine->cpus, "CPU").text);
    } else {
        finding->detail = tf_format("Little else ran on that host, and its CPUs were %.0f %% idle.",
                                    100 * machine->idle / all);
        advice = "Look for a CPU quota (cpu.max, or a container's limit), or bind each thread to a "
                 "core.";
    }
    finding->advice = tf_copy_text(advice);
    if (wants_more_cpus(it))
        *TF_APPEND(finding->listing) = tf_format(
            "The job's own %u busy threads are too many for them as well.", it->crowding.threads);
}

static void describe(struct tf_finding *finding, const struct tf_profile *profile, double loss)
{
    const struct tf_profile_rank *rank = &profile->ranks.at[*finding->ranks.at];
    const struct tf_profile_machine *machine = &rank->machine;
    struct cpu_case it = {profile,
                          *finding->ranks.at,
                          machine,
                          worst_binding(rank),
                          .crowding.host_ran = machine->ran,
                          .span = (machine->busy + machine->idle + machine->stolen) /
                                  fmax(1, machine->cpus)};
    if (it.binding)
        it.crowding = tf_crowding_of(profile, rank, it.binding);
    it.others = fmax(0, machine->busy - it.crowding.host_ran);
    finding->evidence =
        tf_format("the kernel's count of waiting for a CPU, %.0f %% of that rank's time%s",
                  100 * tf_run_queue_share(rank), it.binding ? "; each thread's binding" : "");
    if (!it.binding || !is_crowded(&it)) {
        describe_busy(finding, &it, loss);
        return;
    }
    finding->kind = TF_FINDING_PLACEMENT;
    if (it.crowding.cpus < machine->cpus)
        describe_binding(finding, &it);
    else
        describe_too_many(finding, &it);
    if (it.others > it.crowding.host_ran / 2 && !profile->part.cuts_ranks)
        *TF_APPEND(finding->listing) =
            tf_format("Other processes used %.0f %% of those too, which is a part of the loss.",
                      100 * it.others / fmax(1, it.span * machine->cpus));
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    (void)state;
    double *losses = tf_allocate(profile->ranks.count, sizeof *losses);
    double held = tf_time_held(profile), gain = find_losses(profile, losses), all = 0;
    for (size_t rank = 0; rank < profile->ranks.count; rank++)
        all += losses[rank];
    if (all > 0 &&
        gain >= fmax(LEAST_NS, held * (held < TF_LASTING_NS ? LEAST_SHARE : LEAST_LASTING_SHARE))) {
        struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_BUSY_MACHINE);
        finding->cost = gain;
        tf_rank_by(finding, profile, losses, 0.5);
        describe(finding, profile, losses[*finding->ranks.at]);
    }
    free(losses);
}

const struct tf_detector tf_placement_detector = {.finish = finish};
