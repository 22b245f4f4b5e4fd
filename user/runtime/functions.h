/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The adapter for any function: each call is an inference, or a span within or between them. */
#ifndef NNSNOOP_RUNTIME_FUNCTIONS_H
#define NNSNOOP_RUNTIME_FUNCTIONS_H

#include "runtime/runtime.h"

#define MAX_FUNCTIONS 500

struct function_request {
	const char *file;
	const char *pattern;
	bool is_inference;
};

struct function {
	char *name;
	bool is_inference;
	bool has_tail_call;
	u32 layer; /* of a span; the next one is for its calls that end in a tail call */
};

/* The functions of all files. A site's @function is an index here. */
struct function_table {
	struct function functions[MAX_FUNCTIONS];
	u32 count;
	u32 nr_layers;
};

extern const struct runtime function_runtime;

/*
 * Derives one plan for those of @requests that name the same file as the first, which is open as
 * @fd. A function that a glob matches but that cannot be traced is left out, with a notice.
 */
int functions_derive(struct function_table *table, int fd, const struct function_request *requests,
		     size_t nr_requests, struct plan **result);
/* Gives @network a layer for each span. @inference is NULL for the spans outside any inference. */
int functions_describe(const struct function_table *table, const struct function *inference,
		       struct network *network);
void functions_release(struct function_table *table);

#endif
