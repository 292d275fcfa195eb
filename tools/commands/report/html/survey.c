#include "commands/report/html/survey.h"

static void start(void *self, struct tf_archive *archive, const struct tf_profile *profile)
{
    struct tf_survey *survey = self;
    survey->archive = archive;
    survey->lanes = tf_lanes_new(archive);
    survey->windows = tf_page_windows_new(profile, &survey->lanes);
    survey->arrows = tf_arrows_new(&survey->lanes, survey->windows);
    survey->matrix = tf_matrix_new(profile);
}

static void on_event(void *self, const struct tf_event *event)
{
    if (event->kind == TF_EVENT_ENTER || event->kind == TF_EVENT_SEND ||
        event->kind == TF_EVENT_SEND_POST)
        tf_page_windows_weigh(((struct tf_survey *)self)->windows, event);
}

static void on_events_end(void *self)
{
    tf_page_windows_choose(((struct tf_survey *)self)->windows);
}

static void on_message(void *self, const struct tf_participant *send,
                       const struct tf_participant *receive)
{
    struct tf_survey *survey = self;
    const struct tf_archive_location *locations = survey->archive->locations.at;
    tf_arrows_add(&survey->arrows, send, receive);
    tf_matrix_add(&survey->matrix, locations[send->first.location].rank,
                  locations[receive->last.location].rank, send->bytes);
}

struct tf_search_guest tf_survey_guest(struct tf_survey *survey)
{
    return (struct tf_search_guest){survey, start, on_event, on_events_end, on_message};
}

void tf_survey_free(struct tf_survey *survey)
{
    if (!survey->archive)
        return;
    tf_matrix_free(&survey->matrix);
    tf_arrows_free(&survey->arrows);
    tf_page_windows_free(survey->windows);
    tf_lanes_free(&survey->lanes);
}
