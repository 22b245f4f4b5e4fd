/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A probe plan: where to probe one build of a runtime, and how to read its objects. Plain data. */
#ifndef NNSNOOP_RUNTIME_PLAN_H
#define NNSNOOP_RUNTIME_PLAN_H

#include "binary/image.h"
#include "bpf/records.h"

#define MAX_SITES	   4096
#define MAX_OPERATORS	   256
#define MAX_TYPE_NAMES	   64
#define OPERATOR_NAME_SIZE 48

struct site {
	u64 address;
	u64 file_offset;
	enum site_role role;
	u8 path;
	u8 key_register;
	bool is_emulated;
	s32 frame_offset; /* added to the stack pointer, gives its value on entry to the inference
			   */
	u16 function;	  /* for the roles of any function: see functions.h */
};

struct plan {
	const struct runtime *runtime;
	char version[32];
	enum architecture architecture;
	struct site sites[MAX_SITES];
	u32 nr_sites;
	struct object_layout layout;
	char operators[MAX_OPERATORS][OPERATOR_NAME_SIZE]; /* by the runtime's own number */
	u32 nr_operators;
	char type_names[MAX_TYPE_NAMES][OPERATOR_NAME_SIZE]; /* where the library has them */
	const char *const *data_types;
	u32 nr_data_types;
	char missing[768]; /* what could not be derived, and why */
};

/*
 * Derives the plan for the ELF file @fd; the caller frees it. Fails with -ENOENT if the file has
 * no supported runtime, and with -ENOTSUP if it has one that cannot be traced.
 */
int plan_derive(int fd, struct plan **result);

/* Whether a file is named as a runtime's library would be. */
bool is_runtime_name(const char *path);

const char *site_role_name(enum site_role role);

/* Appends to a list such as struct plan's @missing. */
void note_missing(char *list, size_t size, const char *what, const char *why);

/* For adapters. */
struct code;

/* Fails unless @site is certainly safe to probe. Fills in its file offset and its cost. */
int plan_add_site(struct plan *plan, struct code *code, struct site site);
/* -1 if there is none of that name. */
int plan_find_operator(const struct plan *plan, const char *name);
void plan_note_missing(struct plan *plan, const char *what, const char *why);

#endif
