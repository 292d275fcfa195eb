#include "commands/report/html/arrows.h"

#include <stdlib.h>

#include "base/picks.h"
#include "commands/report/html/values.h"

#define MOST_ARROWS 100000U
#define MOST_BYTES 2000000U

struct tf_arrows tf_arrows_new(const struct tf_lanes *lanes, struct tf_page_windows *windows)
{
    return (struct tf_arrows){
        .lanes = lanes, .windows = windows, .numbers = tf_allocate(lanes->count, sizeof(uint64_t))};
}

void tf_arrows_free(struct tf_arrows *arrows)
{
    free(arrows->numbers);
    free(arrows->kept.at);
}

static bool is_held(const struct tf_arrows *arrows, const struct tf_arrow *arrow)
{
    return tf_page_windows_hold(arrows->windows, arrow->sent, arrow->sent) ||
           tf_page_windows_hold(arrows->windows, arrow->received, arrow->received);
}

static void drop_every_other(struct tf_arrows *arrows)
{
    size_t left = 0, held = 0;
    TF_EACH (arrow, arrows->kept)
        held += is_held(arrows, arrow);
    tf_page_windows_give_way(arrows->windows, held, arrows->kept.count);
    arrows->cut++;
    TF_EACH (arrow, arrows->kept)
        if (arrow->band >= arrows->cut || is_held(arrows, arrow))
            arrows->kept.at[left++] = *arrow;
    arrows->kept.count = left;
}

void tf_arrows_add(struct tf_arrows *arrows, const struct tf_participant *send,
                   const struct tf_participant *receive)
{
    const struct tf_lanes *lanes = arrows->lanes;
    struct tf_arrow arrow = {.sent = tf_archive_since(lanes->archive, send->first.time),
                             .received = tf_archive_since(lanes->archive, receive->last.time),
                             .bytes = send->bytes,
                             .sender = lanes->lanes[send->first.location],
                             .receiver = lanes->lanes[receive->last.location],
                             .tag = send->tag};
    if (arrow.sender == TF_NONE || arrow.receiver == TF_NONE)
        return;
    arrow.band = tf_level_of(arrows->numbers[arrow.sender]++, 0);
    if (arrow.band >= arrows->cut || is_held(arrows, &arrow))
        *TF_APPEND(arrows->kept) = arrow;
    while (arrows->kept.count > MOST_ARROWS)
        drop_every_other(arrows);
}

static int by_sending(const void *left, const void *right)
{
    const struct tf_arrow *a = left, *b = right;
    TF_ORDER_BY(a->sent, b->sent);
    TF_ORDER_BY(a->sender, b->sender);
    return 0;
}

static json_t *encode_kept(const struct tf_arrows *arrows, uint64_t unit)
{
    tf_varints varints = {0};
    uint64_t time = 0;
    TF_EACH (arrow, arrows->kept) {
        tf_varints_add(&varints, arrow->sent / unit - time);
        time = arrow->sent / unit;
        tf_varints_add_signed(&varints, (int64_t)(arrow->received / unit - time));
        tf_varints_add(&varints, arrow->sender);
        tf_varints_add(&varints, arrow->receiver);
        tf_varints_add(&varints, arrow->tag);
        tf_varints_add(&varints, arrow->bytes);
        tf_varints_add(&varints, arrow->band);
    }
    return tf_varints_take(&varints);
}

json_t *tf_arrows_encode(struct tf_arrows *arrows, uint64_t unit)
{
    tf_sort(arrows->kept.at, arrows->kept.count, sizeof *arrows->kept.at, by_sending);
    for (;; drop_every_other(arrows)) {
        json_t *text = encode_kept(arrows, unit);
        if (json_string_length(text) <= MOST_BYTES)
            return text;
        json_decref(text);
    }
}
