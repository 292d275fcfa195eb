/* What findings make of the stack of a thread that died or is stuck. */
#ifndef TF_FINDINGS_STACK_H
#define TF_FINDINGS_STACK_H

#include "analysis/findings/findings.h"

/* The innermost frame of the user's own code, or null. One that has a source line of the user's
 * goes before a library without lines. */
const struct tf_profile_frame *tf_user_frame(const tf_frame_list *stack);

/* What the user's code has called: the frame of MPI or of the system that is just inside its
 * innermost, such as MPI_Recv or memcpy. Null if the thread is in the user's code. */
const struct tf_profile_frame *tf_called_frame(const tf_frame_list *stack);

/* Sets the finding's `function`, `file` and `line` to those of tf_user_frame, if there is one. */
void tf_blame_stack(struct tf_finding *finding, const tf_frame_list *stack);

/* Orders stacks by the user's frames and their lines. 0 means that two are at the same place,
 * whatever MPI or the system is doing beneath it. */
int tf_compare_stacks(const tf_frame_list *a, const tf_frame_list *b);

/* Its name, cut to fit a line. */
struct tf_phrase tf_frame_name(const struct tf_profile_frame *frame);
/* "lookup at crash.c:10", "memcpy (libc.so.6)" or "MPI_Recv" */
struct tf_phrase tf_frame_phrase(const struct tf_profile_frame *frame);

/* Adds indented lines to the finding's `listing`, `most` at most: tf_called_frame, and then the
 * user's frames, the innermost first. A recursion is one line. */
void tf_list_stack(struct tf_finding *finding, const tf_frame_list *stack, unsigned most);

/* "rank 3", "ranks 0-2, 5" or "ranks 1, 3, 5 and 253 more". `ranks` rise. */
struct tf_phrase tf_list_ranks(const uint32_t *ranks, size_t count);

#endif
