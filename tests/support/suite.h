/* Each Check program defines its suite; main.c runs it. */
#ifndef TF_TESTS_SUITE_H
#define TF_TESTS_SUITE_H

#include <check.h>

Suite *make_suite(void);

#endif
