/* Words for what ranks wait for, and the listing of a stuck job: its ranks, grouped by stack. */
#ifndef TF_FINDINGS_HANG_LISTING_H
#define TF_FINDINGS_HANG_LISTING_H

#include "analysis/findings/findings.h"
#include "analysis/hangs/standstill.h"

/* "rank 3", "ranks 0-2, 7" or "256 ranks (0, 2, 4, ...)". It sorts them. */
struct tf_phrase tf_rank_set_phrase(tf_rank_set *ranks);

/* "MPI_COMM_WORLD" or "a communicator from MPI_Comm_split" */
struct tf_phrase tf_comm_phrase(const struct tf_standstill *job, uint32_t comm);

/* "tag 7 on MPI_COMM_WORLD" */
struct tf_phrase tf_envelope_phrase(const struct tf_standstill *job, uint32_t comm, uint32_t tag);

/* "MPI_Bcast" */
struct tf_phrase tf_operation_name(uint32_t operation);

/* "MPI_Allreduce, collective 21 on MPI_COMM_WORLD" */
struct tf_phrase tf_meeting_phrase(const struct tf_standstill *job,
                                   const struct tf_need_of_call *need);

/* What follows "waits" or "wait": "in MPI_Recv for a message from rank 1 (tag 7 on ...)". To be
 * freed. */
char *tf_describe_need(const struct tf_standstill *job, const struct tf_need_of_call *need);

/* The groups of the finding's ranks come first. */
void tf_list_rank_groups(struct tf_finding *finding, const struct tf_standstill *job);

/* Threads that only samples know of are numbered on after the others. */
uint32_t tf_shown_thread(const struct tf_profile_rank *rank,
                         const struct tf_profile_thread *thread);

/* For a job of one process. */
void tf_list_thread_groups(struct tf_finding *finding, const struct tf_profile_rank *rank,
                           const struct tf_profile_thread *first);

#endif
