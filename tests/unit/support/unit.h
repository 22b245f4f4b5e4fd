/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* cmocka, with the headers that it needs before it. */
#ifndef NNSNOOP_TESTS_UNIT_SUPPORT_UNIT_H
#define NNSNOOP_TESTS_UNIT_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* The product has a fail() of its own; tests use assertions. */
#undef fail
#include "util/error.h"

#define assert_ok(call) assert_int_equal((call), 0)

/* On failure, shows the whole text. */
#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

#endif
