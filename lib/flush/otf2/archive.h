/* Opens and closes the OTF2 archive, and gives OTF2 what it needs: memory, one chunk at a time;
 * collective operations; and a place for its errors other than standard error. */
#ifndef TF_FLUSH_OTF2_ARCHIVE_H
#define TF_FLUSH_OTF2_ARCHIVE_H

#include "flush/state/state.h"

/* Collective. Connecting gives the archive its collective operations, and makes its directory. It
 * is a step of its own, so that no rank waits in it for one that could not open the archive. */
void tf_otf2_open(struct tf_flush *flush);
void tf_otf2_connect(struct tf_flush *flush);
void tf_otf2_close(struct tf_flush *flush);

/* Makes each writer of `archive` hold one chunk of memory, which it writes out when full. `error`
 * is null, or a text that outlives the archive. Once that is not empty, nothing is written. */
OTF2_ErrorCode tf_otf2_write_by_chunks(OTF2_Archive *archive, char *error);

/* Every result of OTF2 goes through one of these. They fail the flush if it is an error or null,
 * and also if OTF2 met an error that it did not return. */
void tf_check(struct tf_flush *flush, OTF2_ErrorCode result);
void *tf_check_handle(struct tf_flush *flush, void *handle);

/* TF_DEFINE(flush, Parameter, id, tf_string(flush, "size"), OTF2_PARAMETER_TYPE_INT64)
 * The first time through (see definitions.h) there is no writer, and it only evaluates the
 * arguments. */
#define TF_DEFINE(flush, Name, ...)                                                                \
    ((flush)->definitions && !(flush)->error[0]                                                    \
         ? tf_check(flush, OTF2_GlobalDefWriter_Write##Name((flush)->definitions, __VA_ARGS__))    \
         : tf_evaluate(0, __VA_ARGS__))

static inline void tf_evaluate(int unused, ...)
{
    (void)unused;
}

/* On rank 0. It replaces an earlier value. */
void tf_set_property(struct tf_flush *flush, const char *name, const char *value);

#endif
