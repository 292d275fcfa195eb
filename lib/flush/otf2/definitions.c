#include "flush/otf2/definitions.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "flush/job/clock.h"
#include "flush/job/job.h"
#include "flush/job/outcome.h"
#include "flush/job/reductions.h"
#include "flush/otf2/events.h"
#include "flush/otf2/region_definitions.h"
#include "flush/state/part.h"

#define MACHINE_NODE 0U

enum { MARKER_REDUCTION, MARKER_DIED };

/* What each rank tells rank 0 of itself, and of each of its locations. */
struct process_item {
    uint64_t end_ns;
    uint32_t rank, node, died, signal;
};

struct location_item {
    uint64_t id, events;
    uint32_t name, kind;
};

struct defining {
    struct tf_flush *flush;
    OTF2_MarkerWriter *markers;
    uint32_t first_process_name;
};

/* The strings of the table come first, then the names of the processes, and then those of the
 * regions that are demangled as they are written. */
static OTF2_StringRef first_region_name(const struct tf_flush *flush)
{
    return flush->strings.count + flush->tree.ranks;
}

static void define_strings(struct defining *defining)
{
    struct tf_flush *flush = defining->flush;
    for (uint32_t i = 0; i < flush->strings.count; i++)
        TF_DEFINE(flush, String, i, tf_table_key(&flush->strings, i));
    defining->first_process_name = flush->strings.count;
    for (uint32_t rank = 0; rank < flush->tree.ranks; rank++) {
        char name[32];
        snprintf(name, sizeof name, "MPI Rank %u", rank);
        TF_DEFINE(flush, String, defining->first_process_name + rank,
                  flush->job.uses_mpi ? name : "Process");
    }
    tf_define_region_names(flush, first_region_name(flush));
}

static void define_paradigms(struct tf_flush *flush)
{
    if (flush->job.uses_mpi || (flush->job.hooks >> TF_HOOK_MPI & 1)) {
        TF_DEFINE(flush, Paradigm, OTF2_PARADIGM_MPI, tf_string(flush, "MPI"),
                  OTF2_PARADIGM_CLASS_PROCESS);
        /* Viewers name the communicators that have no name by this. */
        TF_DEFINE(flush, ParadigmProperty, OTF2_PARADIGM_MPI,
                  OTF2_PARADIGM_PROPERTY_COMM_NAME_TEMPLATE, OTF2_TYPE_STRING,
                  (OTF2_AttributeValue){.stringRef = tf_string(flush, "Comm ${id}")});
    }
    if (flush->job.hooks >> TF_HOOK_OPENMP & 1)
        TF_DEFINE(flush, Paradigm, OTF2_PARADIGM_OPENMP, tf_string(flush, "OpenMP"),
                  OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN);
}

/* `name` is a host's, or an hwloc type and a number. */
static void define_node(struct tf_flush *flush, uint32_t id, const char *name, uint32_t parent)
{
    static const struct {
        const char *prefix, *class_name;
        OTF2_SystemTreeDomain domain;
    } kinds[] = {
        {"Package", "socket", OTF2_SYSTEM_TREE_DOMAIN_SOCKET},
        {"NUMA", "numa", OTF2_SYSTEM_TREE_DOMAIN_NUMA},
        {"L", "cache", OTF2_SYSTEM_TREE_DOMAIN_CACHE},
        {"Core", "core", OTF2_SYSTEM_TREE_DOMAIN_CORE},
        {"PU", "pu", OTF2_SYSTEM_TREE_DOMAIN_PU},
    };
    const char *class_name = parent == MACHINE_NODE ? "node" : "group";
    int domain = parent == MACHINE_NODE ? OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY : -1;
    for (size_t i = 0; domain < 0 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strncmp(name, kinds[i].prefix, strlen(kinds[i].prefix)) == 0) {
            class_name = kinds[i].class_name;
            domain = kinds[i].domain;
        }
    }
    TF_DEFINE(flush, SystemTreeNode, id, tf_string(flush, name), tf_string(flush, class_name),
              parent);
    if (domain >= 0)
        TF_DEFINE(flush, SystemTreeNodeDomain, id, (OTF2_SystemTreeDomain)domain);
}

static void define_system_tree(struct tf_flush *flush)
{
    uint32_t machine = tf_string(flush, "machine");
    TF_DEFINE(flush, SystemTreeNode, MACHINE_NODE, machine, machine,
              OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    TF_DEFINE(flush, SystemTreeNodeDomain, MACHINE_NODE, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    for (uint32_t i = 0; i < flush->nodes.count; i++) {
        const char *path = tf_table_key(&flush->nodes, i);
        const char *last = strrchr(path, TF_NODE_SEPARATOR);
        define_node(flush, i + 1, last ? last + 1 : path,
                    last ? tf_table_find(&flush->nodes, path, (size_t)(last - path)) + 1
                         : MACHINE_NODE);
    }
}

static void define_process(void *context, const void *item, size_t size)
{
    (void)size;
    const struct defining *defining = context;
    const struct process_item *process = item;
    struct tf_flush *flush = defining->flush;
    TF_DEFINE(flush, LocationGroup, process->rank, defining->first_process_name + process->rank,
              OTF2_LOCATION_GROUP_TYPE_PROCESS, process->node + 1, OTF2_UNDEFINED_LOCATION_GROUP);
    if (!process->died || flush->error[0])
        return;
    char text[64] = "the process ended before the job did";
    if (process->signal)
        snprintf(text, sizeof text, "the process died of signal %u", process->signal);
    tf_check(flush,
             OTF2_MarkerWriter_WriteMarker(defining->markers, process->end_ns, 0, MARKER_DIED,
                                           OTF2_MARKER_SCOPE_LOCATION_GROUP, process->rank, text));
}

static void define_location(void *context, const void *item, size_t size)
{
    (void)size;
    struct tf_flush *flush = context;
    const struct location_item *location = item;
    TF_DEFINE(flush, Location, location->id, location->name,
              location->kind == TF_THREAD_DEVICE ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM
                                                 : OTF2_LOCATION_TYPE_CPU_THREAD,
              location->events, (uint32_t)location->id);
}

static void define_processes_and_locations(struct defining *defining)
{
    struct tf_flush *flush = defining->flush;
    const struct tf_header *header = &flush->image.header;
    struct process_item process = {
        tf_corrected_ns(&flush->time, flush->time.end), flush->tree.rank,
        tf_table_id(&flush->nodes, flush->node),
        !flush->missing && (header->state == TF_IMAGE_DIED || header->state == TF_IMAGE_RECORDING),
        header->signal};
    struct tf_funnel funnel = {&flush->tree, define_process, defining, {0}};
    tf_funnel_put(&funnel, &process, sizeof process);
    tf_funnel_close(&funnel);

    funnel = (struct tf_funnel){&flush->tree, define_location, flush, {0}};
    for (uint32_t i = 0; i < flush->location_count; i++) {
        const struct tf_location *location = &flush->locations[i];
        struct location_item item = {location->id, location->events,
                                     tf_string_id(flush, location->name), location->kind};
        if (tf_is_in_archive(location))
            tf_funnel_put(&funnel, &item, sizeof item);
    }
    tf_funnel_close(&funnel);
}

static void define_attributes(struct tf_flush *flush)
{
    static const char *const texts[][2] = {
#define TF_ATTRIBUTE(id, number, name, description) [number] = {name, description},
#include "registry.def"
    };
    for (uint32_t id = 0; id < TF_ATTRIBUTE_N; id++)
        TF_DEFINE(flush, Attribute, id, tf_string(flush, texts[id][0]),
                  tf_string(flush, texts[id][1]),
                  id == TF_ATTRIBUTE_CALLER ? OTF2_TYPE_STRING : OTF2_TYPE_UINT64);
    TF_DEFINE(flush, Attribute, TF_ATTRIBUTE_CUT_OFF, tf_string(flush, "cut_off"),
              tf_string(flush, "The call was still open when the recording ended"),
              OTF2_TYPE_UINT8);
}

static void define_before_processes(struct tf_flush *flush)
{
    define_paradigms(flush);
    define_system_tree(flush);
}

static void define_after_locations(struct tf_flush *flush)
{
    tf_define_regions(flush, first_region_name(flush));
    for (enum tf_definitions which = 0; which < TF_DEFINITIONS_N; which++) {
        if (which == TF_DEFINE_ATTRIBUTES)
            define_attributes(flush);
        TF_CALL_PARTS(flush, define, flush, which);
    }
}

static void write_reduction_markers(const struct defining *defining)
{
    struct tf_flush *flush = defining->flush;
    tf_check(flush, OTF2_MarkerWriter_WriteDefMarker(defining->markers, MARKER_REDUCTION,
                                                     "tracefit", "reduction", OTF2_SEVERITY_LOW));
    tf_check(flush, OTF2_MarkerWriter_WriteDefMarker(defining->markers, MARKER_DIED, "tracefit",
                                                     "died", OTF2_SEVERITY_HIGH));
    for (uint32_t i = 0; i < flush->reductions.count && !flush->error[0]; i++) {
        const struct tf_reduction *reduction = tf_table_value(&flush->reductions, i);
        char text[TF_DESCRIPTION_SIZE];
        tf_check(flush, OTF2_MarkerWriter_WriteMarker(
                            defining->markers, flush->job.start_ns + reduction->first_ns,
                            reduction->last_ns - reduction->first_ns, MARKER_REDUCTION,
                            OTF2_MARKER_SCOPE_GLOBAL, 0, tf_reduction_describe(reduction, text)));
    }
}

static void set_number(struct tf_flush *flush, const char *name, uint64_t number)
{
    char value[24];
    snprintf(value, sizeof value, "%" PRIu64, number);
    tf_set_property(flush, name, value);
}

static void set_properties(struct tf_flush *flush)
{
    const struct tf_outcome *outcome = flush->outcome;
    tf_check(flush, OTF2_Archive_SetCreator(flush->archive, "tracefit " TF_VERSION));
    tf_check(flush, OTF2_Archive_SetDescription(
                        flush->archive, tf_clean_text(&flush->scratch, outcome->command, true)));
    set_number(flush, "TRACEFIT::FORMAT", TF_OUTPUT_FORMAT);
    tf_set_property(flush, "TRACEFIT::COMPLETE",
                    tf_job_is_complete(&flush->job) ? "true" : "false");
    tf_set_property(flush, "TRACEFIT::POLICY",
                    tf_clean_text(&flush->scratch, outcome->policy, true));
    set_number(flush, "TRACEFIT::RESOLUTION_NS", flush->job.resolution_ns);
    set_number(flush, "TRACEFIT::CLOCK_ERROR_NS", flush->job.clock_error_ns);
    set_number(flush, "TRACEFIT::CALLS_SEEN", outcome->calls_seen);
    set_number(flush, "TRACEFIT::CALLS_KEPT", outcome->calls_kept);
    set_number(flush, "TRACEFIT::REDUCTIONS", flush->reductions.count);
    set_number(flush, "TRACEFIT::MISSING_RANKS", flush->job.missing);
}

static void begin_on_root(struct defining *defining)
{
    struct tf_flush *flush = defining->flush;
    const struct tf_flush_job *job = &flush->job;
    define_before_processes(flush);
    define_after_locations(flush);

    flush->definitions = tf_check_handle(flush, OTF2_Archive_GetGlobalDefWriter(flush->archive));
    defining->markers = tf_check_handle(flush, OTF2_Archive_GetMarkerWriter(flush->archive));
    if (flush->error[0])
        return;
    TF_DEFINE(flush, ClockProperties, 1000000000, job->start_ns, job->end_ns - job->start_ns + 1,
              job->start_ns + (uint64_t)flush->time.realtime_offset);
    define_strings(defining);
    define_before_processes(flush);
    write_reduction_markers(defining);
    OTF2_MarkerRef next_marker = MARKER_DIED + 1;
    TF_CALL_PARTS(flush, write_markers, flush, defining->markers, &next_marker);
}

void tf_definitions_write(struct tf_flush *flush)
{
    struct defining defining = {.flush = flush};
    if (flush->tree.rank == 0)
        begin_on_root(&defining);
    define_processes_and_locations(&defining);
    if (flush->tree.rank != 0 || flush->error[0])
        return;
    define_after_locations(flush);
    if (flush->strings.count != defining.first_process_name)
        tf_flush_fail(flush, "a definition has a string that was not announced");
    set_properties(flush);
    tf_check(flush, OTF2_Archive_CloseMarkerWriter(flush->archive, defining.markers));
    tf_check(flush, OTF2_Archive_CloseGlobalDefWriter(flush->archive, flush->definitions));
    flush->definitions = NULL;
}
