/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Learns where an object keeps things by running the library's own functions on a made-up one.
 * Functions are named by the start of their symbol. All of these are false if they cannot tell.
 */
#ifndef NNSNOOP_BINARY_ACCESSOR_H
#define NNSNOOP_BINARY_ACCESSOR_H

#include "binary/code.h"

#define MAX_MEMBER_OFFSET 0x10000
#define MAX_MEMBER_DEPTH  4

/* From the first argument: add an offset and load, @depth times; then add @addend. */
struct member {
	u32 depth;
	u32 offsets[MAX_MEMBER_DEPTH];
	u32 addend;
};

bool accessor_returns(struct code *code, const char *function, struct member *member);
/* The same, for one that only loads a member. */
bool accessor_member(struct code *code, const char *function, u32 *offset);
/* The only place where @function stores its second argument, in an object that a call gave it. */
bool accessor_stores_argument(struct code *code, const char *function, u32 *offset);
/* What @function passes to @callee as its first argument. */
bool accessor_passes(struct code *code, const char *function, const char *callee,
		     struct member *member);
/* For a function that returns the length of a std::vector in its object. */
bool accessor_vector(struct code *code, const char *function, u32 *offset, u32 *element_size);
/* The only two adjacent words, other than at @except, that it reads from an argument. */
bool accessor_pair(struct code *code, const char *function, int argument, u32 except, u32 *offset);

struct field {
	u32 offset;
	u64 value;
};

/* An argument that points to an object. Other members are unknown, or with @all_ones are 1. */
struct mock_object {
	int argument;
	bool all_ones;
	size_t nr_fields;
	struct field fields[4];
};

bool accessor_computes(struct code *code, const char *function, const struct mock_object *object,
		       u64 *result);
bool accessor_returns_from(struct code *code, const char *function,
			   const struct mock_object *object, struct member *member);
bool accessor_can_return(struct code *code, const char *function, const struct mock_object *object);
/* The offset of the first member that it reads from an argument. */
bool accessor_first_read(struct code *code, const char *function, int argument, u32 *offset);
/* The string that a function returns for a number. */
bool accessor_names(struct code *code, const char *function, u32 number, char *name, size_t size);

#endif
