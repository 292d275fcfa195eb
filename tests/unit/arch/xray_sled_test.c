#include "patch/xray_sled.h"

#include <string.h>

#include "suite.h"

/* That is the first step in aiming it at a counter, while other threads may run it. */
START_TEST(unpatching_an_entry_that_was_never_patched_leaves_it_as_it_is)
{
    static const uint8_t compiled[TF_SLED_SIZE] = {0xeb, 9, 0x66, 0x0f, 0x1f, 0x84, 0, 0, 2, 0, 0};
    _Alignas(2) uint8_t code[TF_SLED_SIZE + 1] = {0};
    memcpy(code, compiled, sizeof compiled);
    struct tf_sled sled = {.kind = TF_SLED_ENTRY, .version = TF_SLED_VERSION};
    sled.address = (int64_t)((uintptr_t)code - (uintptr_t)&sled.address);
    tf_sled_write(&sled, &(struct tf_stubs){0}, false);
    ck_assert_mem_eq(code, compiled, sizeof compiled);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("xray_sled");
    TCase *cases = tcase_create("xray_sled");
    tcase_add_test(cases, unpatching_an_entry_that_was_never_patched_leaves_it_as_it_is);
    suite_add_tcase(suite, cases);
    return suite;
}
