/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NNSNOOP_UTIL_HASH_H
#define NNSNOOP_UTIL_HASH_H

#include "util/base.h"

/* Adds @value to a running hash, which tells things apart but is no defence against forgery. */
static inline u64 hash_mix(u64 hash, u64 value)
{
	return ((hash ^ hash >> 31) + value) * 0x9e3779b97f4a7c15ULL;
}

#endif
