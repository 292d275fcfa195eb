#include "image/decode.h"

static bool take_number(struct tf_cursor *cursor, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->limit; shift += 7) {
        uint8_t byte = *cursor->at++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

static bool take_long(struct tf_cursor *cursor, struct tf_record *record)
{
    uint64_t distance, count, field;
    record->kind = *cursor->at++ >> 3;
    record->count = 0;
    if (!take_number(cursor, &distance) || !take_number(cursor, &record->span) ||
        !take_number(cursor, &count))
        return false;
    cursor->end += (uint64_t)tf_unzigzag(distance);
    for (; count; count--) {
        if (!take_number(cursor, &field))
            return false;
        if (record->count < TF_MAX_FIELDS)
            record->fields[record->count++] = field;
    }
    return record->kind != TF_KIND_CALL || record->count;
}

static bool take_short(struct tf_cursor *cursor, struct tf_record *record)
{
    size_t length = *cursor->at & 7;
    if (length > (size_t)(cursor->limit - cursor->at))
        return false;
    uint64_t word = 0;
    uint32_t region;
    memcpy(&word, cursor->at, length);
    tf_decode_word(cursor, word, &region, &record->span);
    record->kind = TF_KIND_CALL;
    record->count = 1;
    record->fields[0] = region;
    return true;
}

bool tf_decode(struct tf_image *image, struct tf_cursor *cursor, struct tf_record *record)
{
    if (cursor->at == cursor->limit || !*cursor->at)
        return false;
    if (!(*cursor->at & 7 ? take_short(cursor, record) : take_long(cursor, record))) {
        tf_image_damaged(image, "a record is broken");
        cursor->at = cursor->limit;
        return false;
    }
    record->end = cursor->end;
    return true;
}
