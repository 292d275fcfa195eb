#include "read/archive/definitions.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The library fixes the callbacks' parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct process_definition {
    const char *host;
    uint32_t creator;
    uint32_t threads;
    uint32_t endpoint;
    uint32_t rank;
};

struct node {
    const char *host;
    bool is_host;
};

struct definition_reading {
    struct tf_archive *archive;
    TF_ARRAY(struct node) nodes;
    TF_ARRAY(struct process_definition) processes;
    uint32_t counts[TF_DEF_N];
    bool sparse[TF_DEF_N], late[TF_DEF_N];
    bool has_self_group[256];
    enum tf_definition furthest;
    struct tf_phrase current; /* the definition being read */
};

static void check_order(struct definition_reading *reading, enum tf_definition kind)
{
    /* Score-P's metric members alternate with its metrics; the last kinds have no fixed place. */
    enum tf_definition place = kind == TF_DEF_METRIC ? TF_DEF_MEMBER : kind;
    if (kind > TF_DEF_CONTEXT)
        return;
    if (place >= reading->furthest) {
        reading->furthest = place;
    } else if (!reading->late[kind]) {
        reading->late[kind] = true;
        TF_FAULT(&reading->archive->faults, LAYOUT, "%s comes after the first %s",
                 reading->current.text, tf_definition_name(reading->furthest));
    }
}

/* Gives the next index of its kind to `id`. Of two definitions of one id the first counts;
 * `may_repeat` says that a second one misleads no reader. */
static uint32_t define_again(struct definition_reading *reading, enum tf_definition kind,
                             uint64_t id, bool may_repeat)
{
    struct tf_archive *archive = reading->archive;
    uint32_t index = reading->counts[kind]++;
    reading->current = tf_phrase("%s %" PRIu64, tf_definition_name(kind), id);
    check_order(reading, kind);
    bool known = tf_archive_index(archive, kind, id) != TF_NONE;
    if (known && may_repeat) {
        TF_FAULT(&archive->faults, REPEAT, "%s is defined twice", reading->current.text);
    } else if (known) {
        TF_FAULT(&archive->faults, DEFINITION, "%s is defined twice", reading->current.text);
    } else if (id == index && archive->dense[kind] == index) {
        archive->dense[kind]++;
    } else {
        tf_map_put(&archive->indexes[kind], id, index);
        if (kind != TF_DEF_LOCATION && !reading->sparse[kind])
            TF_FAULT(&archive->faults, LAYOUT, "ids are not dense: %s should have id %u",
                     reading->current.text, index);
        reading->sparse[kind] = true;
    }
    return index;
}

static uint32_t define(struct definition_reading *reading, enum tf_definition kind, uint64_t id)
{
    return define_again(reading, kind, id, false);
}

static uint32_t need(struct definition_reading *reading, enum tf_definition kind, uint64_t id)
{
    uint32_t index = tf_archive_index(reading->archive, kind, id);
    if (index == TF_NONE)
        TF_FAULT(&reading->archive->faults, REFERENCE,
                 "%s refers to %s %" PRIu64 ", which is not defined before it",
                 reading->current.text, tf_definition_name(kind), id);
    return index;
}

static uint32_t may_have(struct definition_reading *reading, enum tf_definition kind, uint32_t id)
{
    return id == OTF2_UNDEFINED_UINT32 ? TF_NONE : need(reading, kind, id);
}

static const char *text(struct definition_reading *reading, OTF2_StringRef id)
{
    uint32_t index = may_have(reading, TF_DEF_STRING, id);
    return index == TF_NONE ? "" : reading->archive->strings.at[index];
}

static OTF2_CallbackCode on_clock(void *data, uint64_t resolution, uint64_t start, uint64_t length,
                                  uint64_t realtime)
{
    struct definition_reading *reading = data;
    struct tf_archive *archive = reading->archive;
    if (archive->has_clock)
        TF_FAULT(&archive->faults, CLOCK, "the clock properties are defined twice");
    if (reading->counts[TF_DEF_STRING])
        TF_FAULT(&archive->faults, LAYOUT, "the clock properties are not the first definition");
    if (resolution == 0)
        TF_FAULT(&archive->faults, CLOCK, "the clock properties give 0 ticks a second");
    else
        archive->ticks_per_second = resolution;
    archive->has_clock = true;
    archive->start = start;
    archive->length = length;
    archive->realtime = realtime;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef id, const char *string)
{
    struct definition_reading *reading = data;
    uint32_t earlier = tf_archive_index(reading->archive, TF_DEF_STRING, id);
    define_again(reading, TF_DEF_STRING, id,
                 earlier != TF_NONE && strcmp(reading->archive->strings.at[earlier], string) == 0);
    *TF_APPEND(reading->archive->strings) = tf_copy_text(string);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_paradigm(void *data, OTF2_Paradigm paradigm, OTF2_StringRef name,
                                     OTF2_ParadigmClass class_)
{
    struct definition_reading *reading = data;
    reading->current = tf_phrase("paradigm %u", paradigm);
    text(reading, name);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_node(void *data, OTF2_SystemTreeNodeRef id, OTF2_StringRef name,
                                 OTF2_StringRef class_name, OTF2_SystemTreeNodeRef parent_id)
{
    struct definition_reading *reading = data;
    uint32_t index = define(reading, TF_DEF_NODE, id);
    uint32_t parent = may_have(reading, TF_DEF_NODE, parent_id);
    struct node node = {text(reading, name), strcasecmp(text(reading, class_name), "node") == 0};
    /* Sockets and the like lie below a host and take its name. */
    if (!node.is_host && parent < index && reading->nodes.at[parent].is_host)
        node = reading->nodes.at[parent];
    *TF_APPEND(reading->nodes) = node;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_process(void *data, OTF2_LocationGroupRef id, OTF2_StringRef name,
                                    OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef node_id,
                                    OTF2_LocationGroupRef creator_id)
{
    struct definition_reading *reading = data;
    define(reading, TF_DEF_PROCESS, id);
    text(reading, name);
    uint32_t node = may_have(reading, TF_DEF_NODE, node_id);
    uint32_t creator = may_have(reading, TF_DEF_PROCESS, creator_id);
    *TF_APPEND(reading->processes) = (struct process_definition){
        .host = node == TF_NONE ? "" : reading->nodes.at[node].host,
        .creator = type == OTF2_LOCATION_GROUP_TYPE_PROCESS ? TF_NONE : creator,
        .endpoint = TF_NONE,
        .rank = TF_NONE};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_location(void *data, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef process_id)
{
    struct definition_reading *reading = data;
    define(reading, TF_DEF_LOCATION, id);
    struct tf_archive_location location = {.id = id,
                                           .events = events,
                                           .name = text(reading, name),
                                           .host = "",
                                           .process = need(reading, TF_DEF_PROCESS, process_id),
                                           .rank = TF_NONE,
                                           .type = type};
    if (location.process != TF_NONE && reading->processes.at[location.process].creator != TF_NONE)
        location.process = reading->processes.at[location.process].creator;
    *TF_APPEND(reading->archive->locations) = location;
    reading->archive->events += events == OTF2_UNDEFINED_UINT64 ? 0 : events;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_region(void *data, OTF2_RegionRef id, OTF2_StringRef name,
                                   OTF2_StringRef canonical_name, OTF2_StringRef description,
                                   OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t line,
                                   uint32_t end_line)
{
    struct definition_reading *reading = data;
    uint32_t index = define(reading, TF_DEF_REGION, id);
    text(reading, canonical_name);
    text(reading, description);
    *TF_APPEND(reading->archive->regions) = (struct tf_archive_region){
        text(reading, name), text(reading, file), id, line, index, role, paradigm};
    return OTF2_CALLBACK_SUCCESS;
}

static uint32_t member_location(struct definition_reading *reading,
                                const struct tf_archive_group *group, uint64_t member)
{
    struct tf_archive *archive = reading->archive;
    if (group->type != OTF2_GROUP_TYPE_COMM_GROUP)
        return need(reading, TF_DEF_LOCATION, member);
    uint32_t world = archive->worlds[group->paradigm];
    if (world == TF_NONE)
        return TF_NONE;
    if (member < archive->groups.at[world].size)
        return archive->groups.at[world].members[member];
    TF_FAULT(&archive->faults, RANK, "%s has rank %" PRIu64 ", but its paradigm has %s",
             reading->current.text, member,
             tf_plural(archive->groups.at[world].size, "location").text);
    return TF_NONE;
}

static void add_members(struct definition_reading *reading, uint32_t index,
                        struct tf_archive_group *group, const uint64_t *members)
{
    struct tf_archive *archive = reading->archive;
    group->members = tf_allocate(group->size, sizeof *group->members);
    for (uint32_t rank = 0; rank < group->size; rank++) {
        uint32_t location = group->members[rank] = member_location(reading, group, members[rank]);
        if (location == TF_NONE)
            continue;
        if (tf_map_get(&archive->memberships, tf_pair(index, location)) != TF_NONE)
            TF_FAULT(&archive->faults, DEFINITION, "%s lists member %" PRIu64 " twice",
                     reading->current.text, members[rank]);
        tf_map_put(&archive->memberships, tf_pair(index, location), rank);
    }
}

static OTF2_CallbackCode on_group(void *data, OTF2_GroupRef id, OTF2_StringRef name,
                                  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
                                  uint32_t size, const uint64_t *members)
{
    struct definition_reading *reading = data;
    struct tf_archive *archive = reading->archive;
    /* EZTrace gives the id 0 to each of its first groups, and to each of its first communicators.
     */
    uint32_t index = define_again(reading, TF_DEF_GROUP, id, id == 0);
    struct tf_archive_group group = {
        .type = type, .paradigm = paradigm, .global_ranks = flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS};
    const char *problem = NULL;
    text(reading, name);
    switch (type) {
    case OTF2_GROUP_TYPE_COMM_LOCATIONS:
        if (archive->worlds[paradigm] != TF_NONE)
            problem = "is its paradigm's second COMM_LOCATIONS group";
        else
            archive->worlds[paradigm] = index;
        group.size = size;
        break;
    case OTF2_GROUP_TYPE_COMM_GROUP:
        if (archive->worlds[paradigm] == TF_NONE)
            problem = "comes before its paradigm's COMM_LOCATIONS group";
        group.size = size;
        break;
    case OTF2_GROUP_TYPE_LOCATIONS:
        group.size = size;
        break;
    case OTF2_GROUP_TYPE_COMM_SELF:
        if (reading->has_self_group[paradigm])
            problem = "is its paradigm's second COMM_SELF group";
        reading->has_self_group[paradigm] = true;
        break;
    case OTF2_GROUP_TYPE_REGIONS:
        for (uint32_t i = 0; i < size; i++)
            need(reading, TF_DEF_REGION, members[i]);
        break;
    default:
        break;
    }
    if (problem)
        TF_FAULT(&archive->faults, DEFINITION, "%s %s", reading->current.text, problem);
    add_members(reading, index, &group, members);
    *TF_APPEND(archive->groups) = group;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_comm(void *data, OTF2_CommRef id, OTF2_StringRef name,
                                 OTF2_GroupRef group, OTF2_CommRef parent, OTF2_CommFlag flags)
{
    struct definition_reading *reading = data;
    define_again(reading, TF_DEF_COMM, id, id == 0);
    may_have(reading, TF_DEF_COMM, parent);
    *TF_APPEND(reading->archive->comms) = (struct tf_archive_comm){
        text(reading, name), id, {need(reading, TF_DEF_GROUP, group), TF_NONE}};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_intercomm(void *data, OTF2_CommRef id, OTF2_StringRef name,
                                      OTF2_GroupRef group, OTF2_GroupRef other_group,
                                      OTF2_CommRef common, OTF2_CommFlag flags)
{
    struct definition_reading *reading = data;
    on_comm(data, id, name, group, common, flags);
    reading->archive->comms.at[reading->archive->comms.count - 1].groups[1] =
        need(reading, TF_DEF_GROUP, other_group);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_member(void *data, OTF2_MetricMemberRef id, OTF2_StringRef name,
                                   OTF2_StringRef description, OTF2_MetricType type,
                                   OTF2_MetricMode mode, OTF2_Type value_type, OTF2_Base base,
                                   int64_t exponent, OTF2_StringRef unit)
{
    struct definition_reading *reading = data;
    define(reading, TF_DEF_MEMBER, id);
    text(reading, description);
    *TF_APPEND(reading->archive->members) =
        (struct tf_archive_member){text(reading, name), text(reading, unit),
                                   pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent)};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_metric(void *data, OTF2_MetricRef id, uint8_t count,
                                   const OTF2_MetricMemberRef *members,
                                   OTF2_MetricOccurrence occurrence, OTF2_RecorderKind recorder)
{
    struct definition_reading *reading = data;
    struct tf_archive *archive = reading->archive;
    define(reading, TF_DEF_METRIC, id);
    *TF_APPEND(archive->metrics) =
        (struct tf_archive_metric){(uint32_t)archive->metric_members.count, count};
    for (unsigned i = 0; i < count; i++)
        *TF_APPEND(archive->metric_members) = need(reading, TF_DEF_MEMBER, members[i]);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_metric_instance(void *data, OTF2_MetricRef id, OTF2_MetricRef class_id,
                                            OTF2_LocationRef recorder, OTF2_MetricScope scope_kind,
                                            uint64_t scope)
{
    struct definition_reading *reading = data;
    struct tf_archive *archive = reading->archive;
    uint32_t index = define(reading, TF_DEF_METRIC, id);
    uint32_t class_ = need(reading, TF_DEF_METRIC, class_id);
    struct tf_archive_metric metric = {0};
    if (class_ < index)
        metric = archive->metrics.at[class_];
    need(reading, TF_DEF_LOCATION, recorder);
    *TF_APPEND(archive->metrics) = metric;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_attribute(void *data, OTF2_AttributeRef id, OTF2_StringRef name,
                                      OTF2_StringRef description, OTF2_Type type)
{
    struct definition_reading *reading = data;
    define(reading, TF_DEF_ATTRIBUTE, id);
    text(reading, description);
    *TF_APPEND(reading->archive->attributes) = text(reading, name);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_context(void *data, OTF2_CallingContextRef id, OTF2_RegionRef region,
                                    OTF2_SourceCodeLocationRef source,
                                    OTF2_CallingContextRef parent_id)
{
    struct definition_reading *reading = data;
    uint32_t index = define(reading, TF_DEF_CONTEXT, id);
    uint32_t parent = may_have(reading, TF_DEF_CONTEXT, parent_id);
    may_have(reading, TF_DEF_SOURCE, source);
    *TF_APPEND(reading->archive->contexts) = (struct tf_archive_context){
        id, need(reading, TF_DEF_REGION, region), parent < index ? parent : TF_NONE};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_parameter(void *data, OTF2_ParameterRef id, OTF2_StringRef name,
                                      OTF2_ParameterType type)
{
    struct definition_reading *reading = data;
    define(reading, TF_DEF_PARAMETER, id);
    *TF_APPEND(reading->archive->parameters) = text(reading, name);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_source(void *data, OTF2_SourceCodeLocationRef id, OTF2_StringRef file,
                                   uint32_t line)
{
    define(data, TF_DEF_SOURCE, id);
    text(data, file);
    return OTF2_CALLBACK_SUCCESS;
}

static void number_mpi_ranks(struct definition_reading *reading)
{
    struct tf_archive *archive = reading->archive;
    if (archive->worlds[OTF2_PARADIGM_MPI] == TF_NONE)
        return;
    const struct tf_archive_group *world = &archive->groups.at[archive->worlds[OTF2_PARADIGM_MPI]];
    archive->ranks = world->size;
    for (uint32_t rank = world->size; rank-- > 0;) {
        if (world->members[rank] == TF_NONE)
            continue;
        struct tf_archive_location *location = &archive->locations.at[world->members[rank]];
        location->rank = rank;
        if (location->process < reading->processes.count) {
            reading->processes.at[location->process].rank = rank;
            reading->processes.at[location->process].endpoint = world->members[rank];
        }
    }
}

static void place_locations(struct definition_reading *reading)
{
    struct tf_archive *archive = reading->archive;
    number_mpi_ranks(reading);
    for (uint32_t index = 0; index < archive->locations.count; index++) {
        struct tf_archive_location *location = &archive->locations.at[index];
        location->endpoint = index;
        if (location->process >= reading->processes.count) {
            if (location->rank == TF_NONE)
                location->rank = archive->ranks++;
            continue;
        }
        struct process_definition *process = &reading->processes.at[location->process];
        if (process->rank == TF_NONE) {
            process->rank = archive->ranks++;
            process->endpoint = index;
        }
        if (location->rank == TF_NONE) {
            location->rank = process->rank;
            location->endpoint = process->endpoint;
        }
        location->host = process->host;
        if (location->rank == process->rank)
            location->thread = archive->ours ? (uint32_t)(location->id >> 32) : process->threads++;
    }
}

static OTF2_GlobalDefReaderCallbacks *make_callbacks(void)
{
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define SET(record, callback)                                                                      \
    OTF2_GlobalDefReaderCallbacks_Set##record##Callback(callbacks, callback)
    SET(ClockProperties, on_clock);
    SET(String, on_string);
    SET(Paradigm, on_paradigm);
    SET(SystemTreeNode, on_node);
    SET(LocationGroup, on_process);
    SET(Location, on_location);
    SET(Region, on_region);
    SET(Group, on_group);
    SET(Comm, on_comm);
    SET(InterComm, on_intercomm);
    SET(MetricMember, on_member);
    SET(MetricClass, on_metric);
    SET(MetricInstance, on_metric_instance);
    SET(Attribute, on_attribute);
    SET(CallingContext, on_context);
    SET(Parameter, on_parameter);
    SET(SourceCodeLocation, on_source);
    return callbacks;
}

bool tf_definitions_read(struct tf_archive *archive)
{
    struct definition_reading reading = {.archive = archive};
    memset(archive->worlds, 0xff, sizeof archive->worlds);
    archive->ticks_per_second = 1000000000;
    OTF2_GlobalDefReader *reader = OTF2_Reader_GetGlobalDefReader(archive->reader);
    if (!reader)
        return false;
    OTF2_GlobalDefReaderCallbacks *callbacks = make_callbacks();
    OTF2_Reader_RegisterGlobalDefCallbacks(archive->reader, reader, callbacks, &reading);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    uint64_t declared = 0, read = 0, locations = 0;
    OTF2_Reader_GetNumberOfGlobalDefinitions(archive->reader, &declared);
    OTF2_Reader_GetNumberOfLocations(archive->reader, &locations);
    /* With a bound, since the library can go round in circles in a file that was cut short. */
    bool good = OTF2_Reader_ReadGlobalDefinitions(archive->reader, reader, declared + 1, &read) ==
                    OTF2_SUCCESS &&
                read == declared;
    OTF2_Reader_CloseGlobalDefReader(archive->reader, reader);
    place_locations(&reading);
    if (good && !archive->has_clock)
        TF_FAULT(&archive->faults, CLOCK, "there are no clock properties");
    if (good && locations != archive->locations.count)
        TF_FAULT(&archive->faults, DEFINITION,
                 "the anchor file counts %" PRIu64 " locations, but %zu are defined", locations,
                 archive->locations.count);
    if (good && archive->locations.count == 0)
        TF_FAULT(&archive->faults, DEFINITION, "there is no location");
    free(reading.nodes.at);
    free(reading.processes.at);
    return good;
}

void tf_definitions_free(struct tf_archive *archive)
{
    TF_EACH (string, archive->strings)
        free(*string);
    TF_EACH (group, archive->groups)
        free(group->members);
    for (unsigned kind = 0; kind < TF_DEF_N; kind++)
        tf_map_free(&archive->indexes[kind]);
    tf_map_free(&archive->memberships);
    free(archive->strings.at);
    free(archive->attributes.at);
    free(archive->parameters.at);
    free(archive->locations.at);
    free(archive->regions.at);
    free(archive->groups.at);
    free(archive->comms.at);
    free(archive->members.at);
    free(archive->metric_members.at);
    free(archive->metrics.at);
    free(archive->contexts.at);
}
