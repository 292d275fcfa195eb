/* Where fast.inc finds its fields. offsets.c holds each to the C types. */
#ifndef TF_ARCH_X86_64_RECORD_OFFSETS_H
#define TF_ARCH_X86_64_RECORD_OFFSETS_H

/* X(name, type, field, offset) */
#define TF_OFFSETS(X)                                                                              \
    X(STATE_BUSY, tf_thread_state, busy, 0)                                                        \
    X(STATE_FLAGS, tf_thread_state, flags, 8)                                                      \
    X(STATE_THRESHOLDS, tf_thread_state, thresholds, 16)                                           \
    X(STATE_FLOOR, tf_thread_state, floor, 24)                                                     \
    X(STATE_SLOT_OF, tf_thread_state, slot_of, 32)                                                 \
    X(STATE_SLOTS, tf_thread_state, slots, 40)                                                     \
    X(STATE_TOP, tf_thread_state, stored.top, 48)                                                  \
    X(STATE_NOW, tf_thread_state, stored.now, 56)                                                  \
    X(FRAME_PARENT, tf_frame, parent, 0)                                                           \
    X(FRAME_PATH, tf_frame, path, 8)                                                               \
    X(FRAME_START, tf_frame, start, 16)                                                            \
    X(FRAME_SP, tf_frame, sp, 24)                                                                  \
    X(FRAME_MATCH, tf_frame, match, 32)                                                            \
    X(FRAME_WEIGHT, tf_frame, weight, 40)                                                          \
    X(FRAME_CHILD, tf_frame, child, 48)                                                            \
    X(FRAME_DEPTH_ROW, tf_frame, depth_row, 56)                                                    \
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

#define TF_ASM_FAST_PATH_ALLOWED 0x10000
#define TF_ASM_IGNORED 0x400000
#define TF_ASM_KEY_FACTOR 0x61c88647
#define TF_ASM_KEY_SHIFT 14
#define TF_ASM_DRAW_FACTOR 0x6a09e667
#define TF_ASM_DRAW_OFFSET 0x3c6ef372
#define TF_ASM_WRITE_AHEAD 128
#define TF_ASM_SLOT_SHIFT 5
#define TF_ASM_BANDS_SHIFT 6

#endif
