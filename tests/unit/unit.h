/* Each *_test.c is one program: it defines unit_add_tests() and links with main.c. */
#pragma once

#include <check.h>
#include <string.h>

void unit_add_tests(TCase *tests);

#define ck_assert_contains(text, part) \
	ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)
