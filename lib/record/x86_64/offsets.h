/* Where hooks.S finds its fields. offsets.c holds each to the C types. */
#ifndef TF_RECORD_X86_64_OFFSETS_H
#define TF_RECORD_X86_64_OFFSETS_H

/* X(name, type, field, offset) */
#define TF_OFFSETS(X)                                                                              \
    X(LOCAL_BUSY, tf_local, busy, 0)                                                               \
    X(LOCAL_FLAGS, tf_local, flags, 8)                                                             \
    X(LOCAL_THRESHOLDS, tf_local, thresholds, 16)                                                  \
    X(LOCAL_FLOOR, tf_local, floor, 24)                                                            \
    X(LOCAL_SLOT_OF, tf_local, slot_of, 32)                                                        \
    X(LOCAL_SLOTS, tf_local, slots, 40)                                                            \
    X(LOCAL_TOP, tf_local, stored.top, 48)                                                         \
    X(LOCAL_NOW, tf_local, stored.now, 56)                                                         \
    X(FRAME_PARENT, tf_frame, parent, 0)                                                           \
    X(FRAME_PATH, tf_frame, path, 8)                                                               \
    X(FRAME_START, tf_frame, start, 16)                                                            \
    X(FRAME_SP, tf_frame, sp, 24)                                                                  \
    X(FRAME_MATCH, tf_frame, match, 32)                                                            \
    X(FRAME_WEIGHT, tf_frame, weight, 40)                                                          \
    X(FRAME_CHILD, tf_frame, child, 48)                                                            \
    X(FRAME_LEVEL_ROW, tf_frame, level_row, 56)                                                    \
    X(PATH_KEY, tf_path, key, 0)                                                                   \
    X(PATH_PARENT, tf_path, parent, 8)                                                             \
    X(PATH_CHAIN, tf_path, chain, 12)                                                              \
    X(PATH_CALLS, tf_path, calls, 16)                                                              \
    X(PATH_INCLUSIVE, tf_path, inclusive, 24)                                                      \
    X(PATH_EXCLUSIVE, tf_path, exclusive, 32)                                                      \
    X(PATH_CONTEXT, tf_path, context, 40)                                                          \
    X(PATH_CODE, tf_path, code, 52)                                                                \
    X(PATH_ROW, tf_path, row, 56)                                                                  \
    X(PATH_CODE_BITS, tf_path, code_bits, 58)                                                      \
    X(PATH_INNER, tf_path, inner, 59)                                                              \
    X(SLOT_CURSOR, tf_slot, cursor, 0)                                                             \
    X(SLOT_LIMIT, tf_slot, limit, 8)                                                               \
    X(SLOT_END, tf_slot, end, 16)                                                                  \
    X(SLOT_SPAN_BITS, tf_slot, span_bits, 28)                                                      \
    X(BUFFER_HEADER, tf_buffer, header, 0)                                                         \
    X(PATHS_BUCKETS, tf_path_table, buckets, 0)                                                    \
    X(PATHS_MASK, tf_path_table, mask, 8)

#define TF_ASM_CALM 0x10000
#define TF_ASM_SLOT_SHIFT 5
#define TF_ASM_BANDS_SHIFT 6

#endif
