#include "read/archive/open.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/command.h"
#include "common/progress.h"
#include "read/archive/definitions.h"
#include "read/archive/files.h"
#include "read/archive/foreign.h"
#include "read/archive/otf2_errors.h"
#include "read/archive/recount.h"
#include "settings/text.h"

static bool is_by(const struct tf_archive *archive, const char *tool)
{
    char *creator = NULL;
    OTF2_Reader_GetCreator(archive->reader, &creator);
    bool matches = creator && tf_starts_with(creator, tool);
    free(creator);
    return matches;
}

/* Other tools may have stored their files in another way, so there the library alone decides. */
static bool read_global_files(struct tf_archive *archive)
{
    char *definitions = tf_beside_anchor(archive->anchor, ".def");
    char *markers = tf_beside_anchor(archive->anchor, ".marker");
    const char *path = definitions, *fault = archive->ours ? tf_file_fault(path) : NULL;
    tf_progress_start("reading the definitions", 0);
    if (!fault && !tf_definitions_read(archive))
        fault = tf_otf2_error();
    tf_progress_end();
    if (!fault && archive->ours && access(markers, F_OK) == 0)
        fault = tf_file_fault(path = markers);
    if (fault)
        tf_fail("cannot read %s: %s", path, fault);
    free(markers);
    free(definitions);
    return !fault;
}

struct tf_archive *tf_archive_open(const char *path, const struct tf_fault_listener *listener)
{
    char *anchor = tf_find_anchor(path);
    if (!anchor)
        return NULL;
    struct tf_archive *archive = tf_allocate(1, sizeof *archive);
    char *copy = tf_copy_text(anchor);
    archive->anchor = anchor;
    archive->directory = tf_copy_text(dirname(copy));
    free(copy);
    archive->faults.listener = listener;
    archive->reader = tf_archive_reader(archive);
    if (!archive->reader)
        tf_fail("cannot read %s: %s", anchor, tf_otf2_error());
    else if (!(archive->ours = is_by(archive, "tracefit")))
        tf_foreign_tolerate(archive);
    if (!archive->reader || !read_global_files(archive)) {
        tf_archive_close(archive);
        return NULL;
    }
    if (!archive->ours)
        tf_foreign_unify_regions(archive);
    if (!archive->length || !(archive->ours || is_by(archive, "Score-P")))
        tf_archive_recount(archive);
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
    free(archive->unreadable);
    free(archive->anchor);
    free(archive->directory);
    free(archive);
}
