#include "image/decode.h"

#include <sys/param.h>

#include "arch/compiler.h"

/* Returns the place after the number, or null. Most have one byte. */
TF_INLINE const uint8_t *take_number(const uint8_t *at, const uint8_t *limit, uint64_t *number)
{
    if (TF_LIKELY(at < limit && *at < 0x80)) {
        *number = *at;
        return at + 1;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && at < limit; shift += 7) {
        uint8_t byte = *at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80)) {
            *number = value;
            return at;
        }
    }
    return NULL;
}

/* It works on copies, since to the compiler each store to `record` may change `cursor`. */
static bool take_long(struct tf_cursor *cursor, struct tf_record *record)
{
    const uint8_t *at = cursor->at, *limit = cursor->limit;
    uint64_t distance, count, unknown;
    record->kind = *at++ >> 3;
    if (!(at = take_number(at, limit, &distance)) ||
        !(at = take_number(at, limit, &record->span)) || !(at = take_number(at, limit, &count)))
        return false;
    record->count = (uint32_t)MIN(count, TF_MAX_FIELDS);
    for (uint64_t i = 0; i < count; i++)
        if (!(at = take_number(at, limit, i < TF_MAX_FIELDS ? &record->fields[i] : &unknown)))
            return false;
    cursor->end += (uint64_t)tf_unzigzag(distance);
    cursor->at = at;
    return record->kind != TF_KIND_CALL || count;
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
