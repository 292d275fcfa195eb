#include "trace/archive/archive.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/command.h"
#include "base/progress.h"
#include "image/format.h"
#include "trace/archive/definitions.h"

#define NS_PER_SECOND 1000000000U

static struct {
    char text[512];
    bool fresh;
} otf2_error;

/* The library reports a failure once for each of its layers. The innermost knows the cause. */
__attribute__((format(printf, 6, 0))) static OTF2_ErrorCode
remember_error(void *data, const char *file, uint64_t line, const char *function,
               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)data, (void)file, (void)line, (void)function;
    if (!otf2_error.fresh && code > OTF2_SUCCESS) {
        char detail[400] = "";
        if (format)
            vsnprintf(detail, sizeof detail, format, arguments);
        snprintf(otf2_error.text, sizeof otf2_error.text, "%s (%s)",
                 OTF2_Error_GetDescription(code), detail);
        otf2_error.fresh = true;
    }
    return code;
}

const char *tf_otf2_error(void)
{
    bool fresh = otf2_error.fresh;
    otf2_error.fresh = false;
    return fresh ? otf2_error.text : "the file is damaged";
}

bool tf_otf2_has_failed(void)
{
    return otf2_error.fresh;
}

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text), end_length = strlen(end);
    return length >= end_length && strcmp(text + length - end_length, end) == 0;
}

static char *find_anchor_in(const char *directory)
{
    char *anchor = tf_format("%s/traces.otf2", directory);
    if (access(anchor, F_OK) == 0)
        return anchor;
    DIR *listing = opendir(directory);
    if (!listing) {
        tf_fail("cannot read %s: %s", directory, strerror(errno));
        free(anchor);
        return NULL;
    }
    unsigned anchors = 0, images = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        images += ends_with(entry->d_name, TF_IMAGE_SUFFIX);
        if (ends_with(entry->d_name, ".otf2")) {
            anchors++;
            free(anchor);
            anchor = tf_format("%s/%s", directory, entry->d_name);
        }
    }
    closedir(listing);
    if (anchors == 1)
        return anchor;
    if (anchors)
        tf_fail("%s holds several .otf2 files; name one", directory);
    else if (images)
        tf_fail("%s holds images but no trace yet; run 'tracefit recover %s'", directory,
                directory);
    else
        tf_fail("%s holds no trace: there is no .otf2 file in it", directory);
    free(anchor);
    return NULL;
}

static char *find_anchor(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        tf_fail("cannot read %s: %s", path, strerror(errno));
    else if (S_ISDIR(status.st_mode))
        return find_anchor_in(path);
    else if (S_ISREG(status.st_mode) && ends_with(path, ".otf2"))
        return tf_copy_text(path);
    else
        tf_fail("%s is neither a trace directory nor an .otf2 file", path);
    return NULL;
}

OTF2_Reader *tf_archive_reader(const struct tf_archive *archive)
{
    OTF2_Error_RegisterCallback(remember_error, NULL);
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

/* Other tools are not held to Score-P's layout, nor to message ends that they disclaim. */
static void choose_tolerance(struct tf_archive *archive)
{
    char *creator = NULL;
    OTF2_Reader_GetCreator(archive->reader, &creator);
    archive->ours = creator && strncmp(creator, "tracefit", strlen("tracefit")) == 0;
    free(creator);
    if (archive->ours)
        return;
    char *complete = tf_archive_property(archive, "OTF2::MPI_COMMUNICATION_COMPLETE");
    bool *tolerated = archive->faults.tolerated;
    tolerated[TF_FAULT_LAYOUT] = true;
    tolerated[TF_FAULT_UNMATCHED] = tolerated[TF_FAULT_REQUEST] =
        complete && strcasecmp(complete, "false") == 0;
    free(complete);
}

struct tf_archive *tf_archive_open(const char *path, uint64_t listed)
{
    char *anchor = find_anchor(path);
    if (!anchor)
        return NULL;
    struct tf_archive *archive = tf_allocate(1, sizeof *archive);
    char *copy = tf_copy_text(anchor);
    archive->anchor = anchor;
    archive->directory = tf_copy_text(dirname(copy));
    free(copy);
    archive->faults.listed = listed;
    archive->reader = tf_archive_reader(archive);
    if (archive->reader)
        choose_tolerance(archive);
    if (!archive->reader || !tf_definitions_read(archive)) {
        tf_fail("cannot read %s: %s", anchor, tf_otf2_error());
        tf_archive_close(archive);
        return NULL;
    }
    char *error = tf_archive_property(archive, "TRACEFIT::CLOCK_ERROR_NS");
    archive->clock_error = error ? tf_archive_ticks(archive, strtoull(error, NULL, 10)) : 0;
    free(error);
    return archive;
}

void tf_archive_close(struct tf_archive *archive)
{
    if (!archive)
        return;
    if (archive->reader)
        OTF2_Reader_Close(archive->reader);
    tf_definitions_free(archive);
    free(archive->anchor);
    free(archive->directory);
    free(archive);
}

void tf_archive_warn(const struct tf_archive *archive)
{
    uint64_t faults = tf_fault_total(&archive->faults);
    tf_progress_clear();
    if (faults)
        tf_warn("%s has %s; 'tracefit check' lists them", archive->anchor,
                tf_plural(faults, "fault").text);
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
    return scale(ticks, NS_PER_SECOND, archive->ticks_per_second);
}

uint64_t tf_archive_ticks(const struct tf_archive *archive, uint64_t ns)
{
    return scale(ns, archive->ticks_per_second, NS_PER_SECOND);
}

uint64_t tf_archive_since(const struct tf_archive *archive, uint64_t time)
{
    return time > archive->start ? tf_archive_ns(archive, time - archive->start) : 0;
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
                     early ? "-" : "", ns / NS_PER_SECOND, ns % NS_PER_SECOND);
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
