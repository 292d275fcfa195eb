/* An OTF2 archive, from tracefit or any other tool, with its definitions in memory.
 *
 * References are turned into indexes of the lists below; one that is undefined becomes TF_NONE
 * and counts as a fault. Texts are never null. Times are ticks of the archive's clock. */
#ifndef TF_ARCHIVE_ARCHIVE_H
#define TF_ARCHIVE_ARCHIVE_H

#include <otf2/otf2.h>
#include <stdbool.h>

#include "common/map.h"
#include "common/text.h"
#include "read/archive/faults.h"

/* The kinds of definition that others refer to, in the order in which Score-P writes them. */
#define TF_DEFINITIONS(X)                                                                          \
    X(STRING, "string")                                                                            \
    X(NODE, "system tree node")                                                                    \
    X(PROCESS, "location group")                                                                   \
    X(LOCATION, "location")                                                                        \
    X(REGION, "region")                                                                            \
    X(GROUP, "group")                                                                              \
    X(COMM, "communicator")                                                                        \
    X(MEMBER, "metric member")                                                                     \
    X(METRIC, "metric")                                                                            \
    X(ATTRIBUTE, "attribute")                                                                      \
    X(CONTEXT, "calling context")                                                                  \
    X(PARAMETER, "parameter")                                                                      \
    X(SOURCE, "source code location")

#define TF_ENUMERATOR(id, name) TF_DEF_##id,
enum tf_definition { TF_DEFINITIONS(TF_ENUMERATOR) TF_DEF_N };
#undef TF_ENUMERATOR

struct tf_archive_location {
    uint64_t id;
    uint64_t events;      /* as declared, until they have been counted */
    uint64_t events_read; /* by the latest pass; UINT64_MAX if its file is unreadable */
    const char *name;
    const char *host;
    uint32_t process;
    uint32_t rank;     /* in MPI's list of locations, or else the number of its process */
    uint32_t thread;   /* counted within its process */
    uint32_t endpoint; /* the location that stands for it in MPI communicators */
    OTF2_LocationType type;
};

struct tf_archive_region {
    const char *name;
    const char *file;
    uint32_t id;
    uint32_t line;
    uint32_t first; /* the first region with this name and place; events refer to that one */
    OTF2_RegionRole role;
    OTF2_Paradigm paradigm;
};

struct tf_archive_group {
    uint32_t *members; /* locations, by their rank in the group */
    uint32_t size;
    OTF2_GroupType type;
    OTF2_Paradigm paradigm;
    bool global_ranks; /* events name peers by their rank in the paradigm's list of locations */
};

struct tf_archive_comm {
    const char *name;
    uint32_t id;
    uint32_t groups[2]; /* the second is TF_NONE except in an intercommunicator */
};

struct tf_archive_member {
    const char *name;
    const char *unit;
    double scale;
};

struct tf_archive_metric {
    uint32_t first, count; /* in metric_members */
};

struct tf_archive_context {
    uint32_t id, region, parent;
};

struct tf_archive {
    char *anchor;      /* the .otf2 file */
    char *directory;   /* that holds it */
    bool ours;         /* tracefit wrote it */
    bool by_otf2_only; /* set it to read the events without the short cut of direct.h */
    struct tf_faults faults;

    bool has_clock;
    uint64_t ticks_per_second, start, length, realtime;
    uint64_t clock_error; /* how far the clocks of two processes may be apart */
    uint32_t ranks;
    uint64_t events;

    TF_ARRAY(char *) strings;
    TF_ARRAY(const char *) attributes, parameters; /* their names */
    TF_ARRAY(struct tf_archive_location) locations;
    TF_ARRAY(struct tf_archive_region) regions;
    TF_ARRAY(struct tf_archive_group) groups;
    TF_ARRAY(struct tf_archive_comm) comms;
    TF_ARRAY(struct tf_archive_member) members;
    TF_ARRAY(uint32_t) metric_members;
    TF_ARRAY(struct tf_archive_metric) metrics;
    TF_ARRAY(struct tf_archive_context) contexts;

    /* For the files of this folder. */
    OTF2_Reader *reader;
    char *unreadable; /* the first such file of a location, and why */
    struct tf_map indexes[TF_DEF_N];
    uint64_t dense[TF_DEF_N];  /* ids below this are their own index */
    struct tf_map memberships; /* (group, location) -> rank in the group */
    uint32_t worlds[256];      /* paradigm -> its COMM_LOCATIONS group */
    bool has_plain_calls, has_contexts;
};

/* After the events were read. False, after saying which, if a file could not be. Other faults get a
 * warning. */
bool tf_archive_is_usable(const struct tf_archive *archive);

/* A new OTF2 reader of the anchor file, or null. */
OTF2_Reader *tf_archive_reader(const struct tf_archive *archive);

/* A property of a slice, which may not show that it ends before MPI has started. */
#define TF_BEFORE_MPI_INIT "TRACEFIT::BEFORE_MPI_INIT"

/* The value of an archive property, to be freed, or null. */
char *tf_archive_property(const struct tf_archive *archive, const char *name);

const char *tf_definition_name(enum tf_definition kind);

static inline uint32_t tf_archive_index(const struct tf_archive *archive, enum tf_definition kind,
                                        uint64_t id)
{
    return id < archive->dense[kind] ? (uint32_t)id : tf_map_get(&archive->indexes[kind], id);
}

#define TF_NS_PER_SECOND 1000000000U

/* Nanoseconds in a number of ticks, and the reverse. */
uint64_t tf_archive_ns(const struct tf_archive *archive, uint64_t ticks);
uint64_t tf_archive_ticks(const struct tf_archive *archive, uint64_t ns);
/* Nanoseconds from the start of the trace to a time. */
static inline uint64_t tf_archive_since(const struct tf_archive *archive, uint64_t time)
{
    uint64_t ticks = time > archive->start ? time - archive->start : 0;
    return archive->ticks_per_second == TF_NS_PER_SECOND ? ticks : tf_archive_ns(archive, ticks);
}

/* "rank 3 thread 1", and the same with " at 1.250000000 s". */
struct tf_phrase tf_archive_who(const struct tf_archive *archive, uint32_t location);
struct tf_phrase tf_archive_where(const struct tf_archive *archive, uint32_t location,
                                  uint64_t time);
const char *tf_archive_region_name(const struct tf_archive *archive, uint32_t region);

/* Whether `location` is in a communicator. */
bool tf_comm_has(const struct tf_archive *archive, uint32_t comm, uint32_t location);
/* The location that `location`, a member, means by `rank`; or TF_NONE. */
uint32_t tf_comm_peer(const struct tf_archive *archive, uint32_t comm, uint32_t location,
                      uint32_t rank);
/* Both groups of an intercommunicator count. One like MPI_COMM_SELF has size 1. */
uint32_t tf_comm_size(const struct tf_archive *archive, uint32_t comm);
/* Whether all processes use this one definition, each for a communicator of its own. */
bool tf_comm_is_self(const struct tf_archive *archive, uint32_t comm);
/* Its name, or else its id. */
struct tf_phrase tf_comm_name(const struct tf_archive *archive, uint32_t comm);

#endif
