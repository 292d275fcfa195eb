/* What the process had of its machine: header.sections[TF_SECTION_MACHINE] refers to a tf_machine.
 * The monitor thread rewrites it in place, so after a crash its last figures may be behind.
 *
 * Amounts over time are kept in TF_MACHINE_SLOTS slots of one length, from the start of the run.
 * When the run outlasts them, that length doubles and neighbours become one. */
#ifndef TF_IMAGE_MACHINE_H
#define TF_IMAGE_MACHINE_H

#include "image/format.h"

#define TF_MACHINE_SLOTS 32U
#define TF_SITE_FRAMES 10U

enum tf_site_kind {
    TF_SITE_NONE,
    TF_SITE_FILES,         /* of the main thread; its slots hold ns */
    TF_SITE_WORKERS_FILES, /* the same, summed over OpenMP's workers */
    TF_SITE_MEMORY,        /* of any thread; its slots hold the least bytes that it had kept */
    TF_SITE_KIND_N
};

/* A call path that spent time in files, or holds memory. */
struct tf_site {
    tf_ref next;
    uint32_t kind;
    tf_ref anchor;                 /* the recorded path around `frames`, or 0 */
    tf_ref frames[TF_SITE_FRAMES]; /* regions, the innermost first; 0 after the last */
    uint32_t samples;              /* that the slots rest on */
    float blocked_ns;              /* of its time in files, that off the CPU */
    char call[20];                 /* of the C library, or "" */
    char file[48];                 /* the end of the latest one's name, or "" */
    float slots[TF_MACHINE_SLOTS];
};

/* The busy threads that had one affinity mask. Times are ns, from the return of MPI_Init. */
struct tf_cpu_binding {
    tf_ref next;
    tf_ref cpus;      /* text: "0-3,8" */
    uint32_t threads; /* the most at one time */
    uint32_t reserved;
    uint64_t ran, waited; /* of all: on a CPU, and for one */
    uint64_t most_ran;    /* by the busiest of each moment */
    uint64_t most_waited; /* likewise, but for the main thread */
};

struct tf_machine {
    uint64_t slot_ticks;
    tf_ref sites, bindings;
    /* Of the main thread, from the return of MPI_Init: for how many ns it was seen blocked [0] and
     * not [1], in useful work and elsewhere. */
    uint64_t seen_useful[2], seen_waiting[2];
    /* The CPUs of its cpuset, and their time since then in ns, whoever used them. */
    uint32_t cpus;
    uint32_t limited_by_cgroup;
    uint64_t busy, idle, stolen;
    uint64_t ran; /* the process itself, meanwhile */
    /* What the host or the cgroup had left at a time; which is 0 unless the process has grown. */
    uint64_t bytes_left, bytes_left_time;
    uint64_t file_calls, file_bytes;    /* of the process, while the main thread was in files */
    float data_bytes[TF_MACHINE_SLOTS]; /* the least private, writable address space */
};

_Static_assert(sizeof(struct tf_site) == 256 && sizeof(struct tf_cpu_binding) == 48 &&
                   sizeof(struct tf_machine) == 248,
               "part of the format");

#endif
