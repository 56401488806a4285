/* Each test_NAME.c defines one group, which `unit-tests NAME` runs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

void unit_register(const char *name, int (*run)(void));

#define TEST(name) static void name(void **state)

#define GROUP(name, ...)                                                                           \
	static int run_group(void)                                                                 \
	{                                                                                          \
		const struct CMUnitTest tests[] = {__VA_ARGS__};                                   \
                                                                                                   \
		return cmocka_run_group_tests_name(name, tests, NULL, NULL);                       \
	}                                                                                          \
	static void __attribute__((constructor)) register_group(void)                              \
	{                                                                                          \
		unit_register(name, run_group);                                                    \
	}

/* Takes over `actual`. */
void assert_text(char *actual, const char *expected);
