#include "read/archive/archive.h"

#include <inttypes.h>

#include "common/command.h"
#include "read/archive/otf2_errors.h"

OTF2_Reader *tf_archive_reader(const struct tf_archive *archive)
{
    tf_otf2_catch_errors();
    OTF2_Reader *reader = OTF2_Reader_Open(archive->anchor);
    if (reader && OTF2_Reader_SetSerialCollectiveCallbacks(reader) != OTF2_SUCCESS) {
        OTF2_Reader_Close(reader);
        return NULL;
    }
    return reader;
}

char *tf_archive_property(const struct tf_archive *archive, const char *name)
{
    char *value = NULL;
    if (OTF2_Reader_GetProperty(archive->reader, name, &value) == OTF2_SUCCESS)
        return value;
    tf_otf2_error();
    return NULL;
}

bool tf_archive_is_usable(const struct tf_archive *archive)
{
    uint64_t faults = tf_fault_total(&archive->faults);
    if (archive->unreadable)
        tf_fail("cannot read %s", archive->unreadable);
    else if (faults)
        tf_warn("%s has %s; 'tracefit check' lists them", archive->anchor,
                tf_plural(faults, "fault").text);
    return !archive->unreadable;
}

const char *tf_definition_name(enum tf_definition kind)
{
#define NAME(id, name) name,
    static const char *const names[] = {TF_DEFINITIONS(NAME)};
    return names[kind];
}

static uint64_t scale(uint64_t value, uint64_t times, uint64_t over)
{
    if (times == over)
        return value;
    unsigned __int128 result = (unsigned __int128)value * times / over;
    return result > UINT64_MAX ? UINT64_MAX : (uint64_t)result;
}

uint64_t tf_archive_ns(const struct tf_archive *archive, uint64_t ticks)
{
    return scale(ticks, TF_NS_PER_SECOND, archive->ticks_per_second);
}

uint64_t tf_archive_ticks(const struct tf_archive *archive, uint64_t ns)
{
    return scale(ns, archive->ticks_per_second, TF_NS_PER_SECOND);
}

struct tf_phrase tf_archive_who(const struct tf_archive *archive, uint32_t location)
{
    const struct tf_archive_location *place = &archive->locations.at[location];
    return place->thread ? tf_phrase("rank %u thread %u", place->rank, place->thread)
                         : tf_phrase("rank %u", place->rank);
}

struct tf_phrase tf_archive_where(const struct tf_archive *archive, uint32_t location,
                                  uint64_t time)
{
    bool early = time < archive->start;
    uint64_t ns = tf_archive_ns(archive, early ? archive->start - time : time - archive->start);
    return tf_phrase("%s at %s%" PRIu64 ".%09" PRIu64 " s", tf_archive_who(archive, location).text,
                     early ? "-" : "", ns / TF_NS_PER_SECOND, ns % TF_NS_PER_SECOND);
}

const char *tf_archive_region_name(const struct tf_archive *archive, uint32_t region)
{
    return region == TF_NONE ? "(unknown)" : archive->regions.at[region].name;
}

static bool group_has(const struct tf_archive *archive, uint32_t group, uint32_t location)
{
    return group != TF_NONE &&
           (archive->groups.at[group].type == OTF2_GROUP_TYPE_COMM_SELF ||
            tf_map_get(&archive->memberships, tf_pair(group, location)) != TF_NONE);
}

bool tf_comm_has(const struct tf_archive *archive, uint32_t comm, uint32_t location)
{
    const uint32_t *groups = archive->comms.at[comm].groups;
    return group_has(archive, groups[0], location) || group_has(archive, groups[1], location);
}

uint32_t tf_comm_peer(const struct tf_archive *archive, uint32_t comm, uint32_t location,
                      uint32_t rank)
{
    const uint32_t *groups = archive->comms.at[comm].groups;
    uint32_t index = groups[groups[1] != TF_NONE && group_has(archive, groups[0], location)];
    if (index == TF_NONE)
        return TF_NONE;
    const struct tf_archive_group *group = &archive->groups.at[index];
    if (group->type == OTF2_GROUP_TYPE_COMM_SELF)
        return rank == 0 ? location : TF_NONE;
    if (group->global_ranks && archive->worlds[group->paradigm] != TF_NONE)
        group = &archive->groups.at[archive->worlds[group->paradigm]];
    uint32_t peer = rank < group->size ? group->members[rank] : TF_NONE;
    return !archive->groups.at[index].global_ranks || group_has(archive, index, peer) ? peer
                                                                                      : TF_NONE;
}

uint32_t tf_comm_size(const struct tf_archive *archive, uint32_t comm)
{
    uint32_t size = 0;
    for (unsigned side = 0; side < 2; side++) {
        uint32_t index = archive->comms.at[comm].groups[side];
        if (index == TF_NONE)
            continue;
        const struct tf_archive_group *group = &archive->groups.at[index];
        size += group->type == OTF2_GROUP_TYPE_COMM_SELF ? 1 : group->size;
    }
    return size;
}

bool tf_comm_is_self(const struct tf_archive *archive, uint32_t comm)
{
    uint32_t group = archive->comms.at[comm].groups[0];
    return group != TF_NONE && archive->groups.at[group].type == OTF2_GROUP_TYPE_COMM_SELF;
}

struct tf_phrase tf_comm_name(const struct tf_archive *archive, uint32_t comm)
{
    const struct tf_archive_comm *entry = &archive->comms.at[comm];
    return *entry->name ? tf_short_name(entry->name, 60) : tf_phrase("communicator %u", entry->id);
}
