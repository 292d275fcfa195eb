/* tracefit's user API: regions, markers, counters, and control over what is recorded.
 *
 * No function here changes errno. Each may be called from any thread at any time, and does nothing
 * while the process is not recording. All but tracefit_rule and tracefit_snapshot never fail, and
 * may be called from a signal handler. Names are copied; a null name is ignored. */
#ifndef TRACEFIT_H
#define TRACEFIT_H

#include <stddef.h>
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

/* Marks this moment in the trace. When room runs out, the markers of one name thin out at random;
 * the first is kept longest. */
void tracefit_marker(const char *name);

/* Records the value that the counter `name` has from now on. Values thin out like markers. */
void tracefit_counter(const char *name, double value);

/* Put it at the top of a loop's body. It ends the open call of the region `name`, if there is one,
 * and begins the next, with a marker that holds the iteration's number, from 1. So rules for `name`
 * select iterations. Call tracefit_end after the loop. */
void tracefit_iteration(const char *name);

/* How much is recorded:
 *
 *     TRACEFIT_OFF        nothing
 *     TRACEFIT_COUNT      the profile only
 *     TRACEFIT_ANNOTATE   also markers, counters, and regions that a rule names
 *     TRACEFIT_BURST      also long compute phases, and sums of what lies between
 *     TRACEFIT_FULL       everything
 *     TRACEFIT_FORCEOFF   nothing, whatever the rules ask for */
typedef enum tracefit_level {
    TRACEFIT_OFF,
    TRACEFIT_COUNT,
    TRACEFIT_ANNOTATE,
    TRACEFIT_BURST,
    TRACEFIT_FULL,
    TRACEFIT_FORCEOFF
} tracefit_level;

/* Sets the base level of all threads, and returns the one before. Rules can raise the level above
 * it. A value that is no level changes nothing. */
tracefit_level tracefit_set_level(tracefit_level level);

/* The level that this thread has now: the base level, or what a rule has raised it to. */
tracefit_level tracefit_get_level(void);

/* Sets a rule for the functions and regions that `pattern` matches, like a [region] section of the
 * config file. `keys` holds its lines, parted by newlines or semicolons:
 *
 *     tracefit_rule("timestep", "full = 4, 10-12; burst = 1-3");
 *     tracefit_rule("solve", "within = timestep: 100-110; full = 3");
 *
 * It replaces an earlier one for the same pattern. The config file's rules take precedence. Returns
 * 0, or -1 if the process does not record or the rule is faulty, which is then reported. */
int tracefit_rule(const char *pattern, const char *keys);

/* Writes the trace so far into a new directory, and returns when that can be read. Other threads
 * go on meanwhile. In an MPI job one rank calls it, and the others add their parts by themselves.
 * Unless `directory` is null, it gets the path, cut off at `size` bytes. Returns 0 or -1. */
int tracefit_snapshot(char *directory, size_t size);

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
