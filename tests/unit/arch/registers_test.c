#include "arch/registers.h"
#include "suite.h"

static void note_stack_pointer(void *place)
{
    *(uintptr_t *)place = TF_FRAME_ADDRESS();
}

/* It may run on the program's signal stack. On a CPU with AMX, the whole XSAVE area has 11 KiB. */
START_TEST(preserving_the_registers_takes_little_stack)
{
    uintptr_t inside = 0;
    tf_call_preserving(note_stack_pointer, &inside);
    ck_assert_uint_lt(TF_FRAME_ADDRESS() - inside, 4096);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("registers");
    TCase *cases = tcase_create("registers");
    tcase_add_test(cases, preserving_the_registers_takes_little_stack);
    suite_add_tcase(suite, cases);
    return suite;
}
