/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What an adapter for one runtime provides. */
#ifndef NNSNOOP_RUNTIME_RUNTIME_H
#define NNSNOOP_RUNTIME_RUNTIME_H

#include "model/model.h"
#include "runtime/plan.h"

/* A step whose layer is not known. */
#define NO_LAYER UINT32_MAX

/* The adapter's own record of one network. */
struct structure;

struct runtime {
	const char *name;
	const char *library_prefix; /* of its file name */
	const char *symbol_prefix;  /* a file that defines such a function holds the runtime */
	int (*derive)(struct code *code, struct plan *plan);

	/* Adds to @network, or to *@structure, which starts as NULL. The sizes have been checked.
	 */
	int (*add_layer)(const struct plan *plan, const struct layer_record *record,
			 struct network *network, struct structure **structure);
	/* Fails with -EINVAL if the layers make no sense together. */
	int (*finish)(const struct structure_end_record *record, struct network *network,
		      struct structure *structure);
	/* Sets the layer of each step of one inference; false if its queues do not fit the network.
	 */
	bool (*map_steps)(const struct structure *structure, const struct queue_set *queues,
			  const struct begin_detail *begin, struct execution *steps);
	/* The layer of a workload in a full queue of path 0, or NO_LAYER past its end. */
	u32 (*queued_layer)(const struct structure *structure, u32 queue, u32 index);
	void (*release)(struct structure *structure);
};

extern const struct runtime armnn_runtime;
/* Ends with NULL. */
extern const struct runtime *const runtimes[];

#endif
