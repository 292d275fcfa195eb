#include "read/archive/windows.h"

#include <string.h>

#include "read/archive/otf2_errors.h"

struct marker_pass {
    const struct tf_archive *archive;
    OTF2_MarkerRef typical, slow;
    tf_window_list windows;
};

static OTF2_CallbackCode on_kind(void *data, OTF2_MarkerRef id, const char *group,
                                 const char *category, OTF2_MarkerSeverity severity)
{
    (void)severity;
    struct marker_pass *pass = data;
    if (strcmp(group, "tracefit") != 0)
        return OTF2_CALLBACK_SUCCESS;
    if (strcmp(category, "window") == 0)
        pass->typical = id;
    else if (strcmp(category, "slow step") == 0)
        pass->slow = id;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_marker(void *data, OTF2_TimeStamp time, OTF2_TimeStamp duration,
                                   OTF2_MarkerRef kind, OTF2_MarkerScope scope, uint64_t scope_id,
                                   const char *text)
{
    (void)scope, (void)scope_id, (void)text;
    struct marker_pass *pass = data;
    if (duration && (kind == pass->typical || kind == pass->slow))
        *TF_APPEND(pass->windows) =
            (struct tf_summary_window){.from = tf_archive_since(pass->archive, time),
                                       .to = tf_archive_since(pass->archive, time + duration),
                                       .slow = kind == pass->slow};
    return OTF2_CALLBACK_SUCCESS;
}

static int by_start(const void *left, const void *right)
{
    const struct tf_summary_window *a = left, *b = right;
    TF_ORDER_BY(a->from, b->from);
    TF_ORDER_BY(a->slow, b->slow);
    return 0;
}

tf_window_list tf_marked_windows(const struct tf_archive *archive)
{
    struct marker_pass pass = {archive, OTF2_UNDEFINED_MARKER, OTF2_UNDEFINED_MARKER, {0}};
    OTF2_MarkerReader *markers =
        archive->ours ? OTF2_Reader_GetMarkerReader(archive->reader) : NULL;
    if (markers) {
        uint64_t count;
        OTF2_MarkerReaderCallbacks *callbacks = tf_need(OTF2_MarkerReaderCallbacks_New());
        OTF2_MarkerReaderCallbacks_SetDefMarkerCallback(callbacks, on_kind);
        OTF2_MarkerReaderCallbacks_SetMarkerCallback(callbacks, on_marker);
        OTF2_Reader_RegisterMarkerCallbacks(archive->reader, markers, callbacks, &pass);
        OTF2_MarkerReaderCallbacks_Delete(callbacks);
        OTF2_Reader_ReadAllMarkers(archive->reader, markers, &count);
        OTF2_Reader_CloseMarkerReader(archive->reader, markers);
    }
    /* An archive needs no markers, so the error of a missing file is forgotten. */
    tf_otf2_error();
    tf_sort(pass.windows.at, pass.windows.count, sizeof *pass.windows.at, by_start);
    return pass.windows;
}
