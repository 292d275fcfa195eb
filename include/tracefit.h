/* tracefit's user API: regions, markers and counters.
 *
 * No function here fails or changes errno. Each may be called from any thread at any time, also
 * from a signal handler, and does nothing while the process is not recording. Names are copied;
 * a null name is ignored. */
#ifndef TRACEFIT_H
#define TRACEFIT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Begins a call of the region `name` on this thread. Regions nest with each other and with
 * instrumented functions. A function that returns with a region open hands it to its caller. */
void tracefit_begin(const char *name);

/* Ends the innermost open call of `name` on this thread, and any that are open inside it. An end
 * without a begin is ignored, and reported in the summary. */
void tracefit_end(const char *name);

typedef struct tracefit_region tracefit_region;

/* A handle for `name` that is valid in all threads until the process ends, or null if the process
 * does not record. It saves looking the name up at each call. `file` may be null. */
tracefit_region *tracefit_region_define(const char *name, const char *file, int line);

/* tracefit_begin and tracefit_end by handle. A null handle is ignored. */
void tracefit_region_begin(tracefit_region *region);
void tracefit_region_end(tracefit_region *region);

/* Marks this moment in the trace. When room runs out, the markers of one name thin out evenly;
 * the first is kept longest. */
void tracefit_marker(const char *name);

/* Records the value that the counter `name` has from now on. Values thin out like markers. */
void tracefit_counter(const char *name, double value);

#ifdef __cplusplus
}

namespace tracefit
{
/* A call of a region that lasts as long as this object. `name` must live as long. */
class scope
{
  public:
    __attribute__((always_inline, no_instrument_function)) explicit scope(const char *name)
        : name_(name)
    {
        tracefit_begin(name);
    }
    __attribute__((always_inline, no_instrument_function)) ~scope()
    {
        tracefit_end(name_);
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

  private:
    const char *name_;
};
} // namespace tracefit
#endif

#endif
