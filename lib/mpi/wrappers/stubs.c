#include "mpi/wrappers/stubs.h"

#include "mpi/call/call.h"
#include "mpi/library/imports.h"

#define SIX_WORDS tf_word, tf_word, tf_word, tf_word, tf_word, tf_word

/* A function does not mind more arguments than it takes. */
static tf_word invoke_long(tf_code *target, const tf_word *w)
{
    typedef tf_word longest(SIX_WORDS, SIX_WORDS, SIX_WORDS);
    return ((longest *)target)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                               w[11], w[12], w[13], w[14], w[15], w[16], w[17]);
}

TF_INLINE tf_word invoke(tf_code *target, unsigned count, const tf_word *w)
{
    typedef tf_word shortest(SIX_WORDS);
    return count <= TF_MPI_MIN_WORDS ? ((shortest *)target)(w[0], w[1], w[2], w[3], w[4], w[5])
                                     : invoke_long(target, w);
}

/* Calls `target`, or else the function behind ours, inside a region. */
TF_INLINE tf_word call_as_region(enum tf_mpi_id id, struct tf_mpi_site site, tf_code *target,
                                 unsigned count, const tf_word *words)
{
    struct tf_mpi_call call;
    bool traced = tf_mpi_begin(&call, id, site, false);
    bool may_wait = traced && (tf_mpi_descriptions[id].flags & TF_MPI_MAY_WAIT);
    if (may_wait)
        tf_mpi_open(call.region, TF_OPEN_OTHER);
    tf_word result = invoke(target ? target : call.target, count, words);
    if (may_wait)
        tf_mpi_close_call();
    if (traced) {
        tf_mpi_return(&call);
        tf_mpi_end(&call);
    }
    return result;
}

tf_word tf_mpi_call_plain(enum tf_mpi_id id, struct tf_mpi_site site, unsigned count,
                          const tf_word *words)
{
    return call_as_region(id, site, NULL, count, words);
}

/* Calls `target`, which is to call the wrapper of `id`. True if it did. */
static bool call_awaiting(enum tf_mpi_id id, struct tf_mpi_site site, bool by_profiling_name,
                          tf_code *target, unsigned count, const tf_word *words, tf_word *result)
{
    struct tf_mpi_outer before = tf_mpi_outer;
    tf_mpi_outer = (struct tf_mpi_outer){site.sp, (uint16_t)id, true, by_profiling_name};
    tf_mpi_awaited_caller = (struct tf_mpi_caller){site.caller, before.sp};
    *result = invoke(target, count, words);
    bool called = !tf_mpi_outer.awaited;
    tf_mpi_outer = before;
    return called;
}

/* Whether a call by a profiling name is part of one that is being recorded: MPI makes it, or a tool
 * behind us. If not, it is from a callback of the program. */
static bool is_part_of_outer(enum tf_mpi_id id, struct tf_mpi_site site)
{
    if (!tf_mpi_has_outer(site))
        return false;
    const unsigned nests = TF_MPI_CALLS_BACK | TF_MPI_HAS_CODE;
    if (tf_mpi_outer.id == id &&
        (tf_mpi_outer.awaited || (tf_mpi_descriptions[id].flags & nests) != nests))
        return true;
    return tf_mpi_owns(site.caller) ||
           (!tf_mpi_outer.awaited &&
            !tf_mpi_owns((uintptr_t)TF_LOAD(tf_mpi_functions[tf_mpi_outer.id].next)));
}

static bool is_wrapped_in_front(enum tf_mpi_id id)
{
    enum { UNKNOWN, NO, YES };
    static uint8_t known[TF_MPI_N];
    if (!TF_LOAD(known[id]))
        TF_STORE(known[id], tf_mpi_library_fits() && tf_mpi_is_wrapped_in_front(id) ? YES : NO);
    return TF_LOAD(known[id]) == YES;
}

tf_word tf_mpi_call_profiling(enum tf_mpi_id id, tf_code *wrapper, struct tf_mpi_site site,
                              unsigned count, const tf_word *words)
{
    if (tf_mpi_is_awaited(id, site)) {
        tf_mpi_outer.by_profiling_name = true;
        return invoke(wrapper, count, words);
    }
    if (is_part_of_outer(id, site) || !is_wrapped_in_front(id))
        return invoke(tf_mpi_real(id), count, words);
    if (!wrapper)
        return call_as_region(id, site, tf_mpi_real(id), count, words);
    tf_word result;
    call_awaiting(id, site, true, wrapper, count, words, &result);
    return result;
}

tf_word tf_mpi_call_fortran(struct tf_mpi_procedure *procedure, struct tf_mpi_site site,
                            unsigned count, const tf_word *words)
{
    enum tf_mpi_id id = procedure->id;
    if (!TF_ACQUIRE(procedure->next))
        TF_RELEASE(procedure->next, tf_mpi_find(procedure->symbol));
    bool by_profiling_name = procedure->symbol[0] == 'p';
    if (!tf_mpi_library_fits() ||
        (by_profiling_name ? is_part_of_outer(id, site) : tf_mpi_is_internal(id, site)))
        return invoke(procedure->next, count, words);
    if (!(tf_mpi_descriptions[id].flags & TF_MPI_HAS_CODE))
        return call_as_region(id, site, procedure->next, count, words);

    tf_word result;
    if (call_awaiting(id, site, false, procedure->next, count, words, &result))
        return result;

    /* A binding returns by itself where there is nothing to do, as for no requests. */
    struct tf_mpi_call call;
    if (tf_mpi_begin(&call, id, site, false)) {
        tf_mpi_return(&call);
        tf_mpi_end(&call);
    }
    return result;
}
