#include "record/mpi/entry.h"

#include <string.h>

#include "record/mpi/call.h"

#define SIX_WORDS tf_word, tf_word, tf_word, tf_word, tf_word, tf_word

/* A function does not mind more arguments than it takes. */
static tf_word invoke(tf_code *target, unsigned count, const tf_word *words)
{
    typedef tf_word longest(SIX_WORDS, SIX_WORDS, SIX_WORDS);
    tf_word w[TF_MPI_MAX_WORDS] = {0};
    memcpy(w, words, count * sizeof *w);
    return ((longest *)target)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                               w[11], w[12], w[13], w[14], w[15], w[16], w[17]);
}

tf_word tf_mpi_call_plain(enum tf_mpi_id id, struct tf_mpi_site site, unsigned count,
                          const tf_word *words)
{
    struct tf_mpi_call call;
    bool traced = tf_mpi_begin(&call, id, site, false);
    tf_word result = invoke(call.target, count, words);
    if (traced) {
        tf_mpi_return(&call);
        tf_mpi_end(&call);
    }
    return result;
}

tf_word tf_mpi_call_profiling(enum tf_mpi_id id, struct tf_mpi_site site, unsigned count,
                              const tf_word *words)
{
    if (!tf_mpi_is_awaited(id, site))
        return invoke(tf_mpi_real(id), count, words);
    tf_mpi_outer.by_profiling_name = true;
    return invoke(tf_mpi_descriptions[id].wrapper, count, words);
}

/* True if the binding called its C function. */
static bool call_binding(const struct tf_mpi_procedure *procedure, struct tf_mpi_site site,
                         unsigned count, const tf_word *words, tf_word *result)
{
    struct tf_mpi_outer before = tf_mpi_outer;
    tf_mpi_outer = (struct tf_mpi_outer){site.sp, (uint16_t)procedure->id, true, false};
    tf_mpi_fortran_caller = site.caller;
    *result = invoke(procedure->next, count, words);
    bool called = !tf_mpi_outer.awaited;
    tf_mpi_outer = before;
    return called;
}

tf_word tf_mpi_call_fortran(struct tf_mpi_procedure *procedure, struct tf_mpi_site site,
                            unsigned count, const tf_word *words)
{
    if (!TF_ACQUIRE(procedure->next))
        TF_RELEASE(procedure->next, tf_mpi_find_procedure(procedure->symbol));
    bool has_code = tf_mpi_descriptions[procedure->id].flags & TF_MPI_HAS_CODE;
    if (!tf_mpi_library_fits() || tf_mpi_is_internal(procedure->id, site))
        return invoke(procedure->next, count, words);

    tf_word result = 0;
    if (has_code && call_binding(procedure, site, count, words, &result))
        return result;

    /* A binding returns by itself where there is nothing to do, as for no requests. */
    struct tf_mpi_call call;
    bool traced = tf_mpi_begin(&call, procedure->id, site, false);
    if (!has_code)
        result = invoke(procedure->next, count, words);
    if (traced) {
        tf_mpi_return(&call);
        tf_mpi_end(&call);
    }
    return result;
}
