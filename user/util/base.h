/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Types and macros that every file uses. */
#ifndef NNSNOOP_UTIL_BASE_H
#define NNSNOOP_UTIL_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef int32_t s32;
typedef long long s64;

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC  1000000000ULL

#define ARRAY_SIZE(array)		    (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define min(a, b)			    ((a) < (b) ? (a) : (b))
#define max(a, b)			    ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(string, first)	    __attribute__((format(printf, string, first)))

#endif
