/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The adapter for ggml, which llama.cpp runs on. libggml-base has the scheduler and shows the
 * layout; libggml-cpu computes the nodes. A program with ggml linked in is both.
 */
#ifndef NNSNOOP_RUNTIME_GGML_H
#define NNSNOOP_RUNTIME_GGML_H

#include "runtime/runtime.h"

/* Parts of plan->operators: two of ggml's operators keep the real one in a parameter. */
#define FIRST_UNARY_OP 160
#define FIRST_GLU_OP   224

/* The paths of a SITE_NODE. */
enum {
	NODE_PLAIN,
	NODE_FUSED
};

/* A node that was computed, or a split that ran outside the CPU backend. */
struct graph_step {
	struct node_detail node;
	bool is_split;
	bool is_fused;
};

extern const struct runtime ggml_runtime, ggml_cpu_runtime;

/* Whether the numbers that were read are ones that the library has names for. */
bool ggml_step_is_sound(const struct plan *plan, const struct graph_step *step);
/* Adds to a hash of a graph's structure, which leaves out addresses and batch sizes. */
u64 ggml_hash_step(const struct plan *plan, u64 hash, const struct graph_step *step);
/* @backend_library is the path of a split's backend, or NULL. */
int ggml_add_layer(const struct plan *plan, const struct graph_step *step,
		   const char *backend_library, struct network *network);

#endif
