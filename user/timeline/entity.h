/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The entities of a stream that later messages may still refer to. They form a tree: a network
 * holds layers and open inferences, a layer its workloads, an inference its open executions.
 */
#ifndef NNSNOOP_TIMELINE_ENTITY_H
#define NNSNOOP_TIMELINE_ENTITY_H

#include "model/model.h"
#include "timeline/label.h"
#include "util/hashmap.h"

/* The layer of an execution that has not been linked to a workload. */
#define NO_LAYER UINT32_MAX

enum {
	STRAY_LINK = 1
};

/* Far above anything real: they only keep a damaged file from taking all memory. */
enum {
	LAYER_LIMIT = 1 << 18,	   /* in a network */
	INPUT_LIMIT = 1 << 16,	   /* of a layer */
	EXECUTION_LIMIT = 1 << 20, /* in an inference */
	OPEN_INFERENCE_LIMIT = 1 << 16,
	ENTITY_LIMIT = 1 << 20, /* alive at once */
};

#define fail_limit(what, limit) fail(E2BIG, what " are over the limit of %d", limit)

struct entity {
	u64 guid;
	enum word type;
	enum word last_attribute; /* the one that "continued" adds to */
	struct entity *parent;
	struct entity *first_child;
	struct entity *last_child;
	struct entity *previous;
	struct entity *next;
	u32 index; /* among its parent's layers or executions */
	u32 nr_children;
	u32 nr_compute_layers; /* of an announced network */
	bool started;
	bool ended_early; /* an inference whose executions follow its end event */
	bool announced;	  /* a network that the sink has been given */
	bool has_waits;	  /* an inference for which the scheduler was followed */
	char *text;	  /* its name, backend or reason */
	union {
		struct network *network;
		struct {
			u64 start_ns;
			u32 tid;
			u32 batch;
			u32 nr_executions;
			size_t capacity;
			struct execution *executions;
			size_t wait_capacity;
			struct waits *waits; /* its own, then its executions' */
		} inference;
		struct task task;
		struct loss loss;
	};
};

/* A zeroed struct is an empty table. */
struct entity_table {
	struct hashmap by_guid;
	u32 nr_inferences;
	struct entity root; /* the parent of whatever has no other */
};

/* Does nothing if @guid is taken: the first declaration wins. */
int entity_declare(struct entity_table *table, u64 guid);
void entity_adopt(struct entity *parent, struct entity *child);
/* Frees @entity and all below it. */
void entity_release(struct entity_table *table, struct entity *entity);
void entity_table_clear(struct entity_table *table);

/* Stores an attribute other than the type. One that means nothing for @entity is ignored. */
int entity_set_attribute(struct entity *entity, enum word attribute, const char *text);

/* Follows a retention link. Returns 0, STRAY_LINK if it cannot join these two, or fails. */
int entity_link(struct entity_table *table, struct entity *head, struct entity *tail,
		enum word attribute);
/* The attribute that a retention link from before 20.08 would have today. */
enum word entity_implied_role(const struct entity *head, const struct entity *tail);
/* Gives @execution to its network's only output without a workload. False if there is no such. */
bool entity_link_exported_output(struct entity *execution);

/* The record of a layer that has joined its network, or NULL for any other entity. */
static inline struct layer *entity_layer(const struct entity *entity)
{
	if (entity->type != WORD_LAYER || entity->parent->type != WORD_NETWORK)
		return NULL;
	return &entity->parent->network->layers[entity->index];
}

/* Likewise for an execution that has joined its inference. */
static inline struct execution *entity_execution(const struct entity *entity)
{
	if (entity->type != WORD_WORKLOAD_EXECUTION || entity->parent->type != WORD_INFERENCE)
		return NULL;
	return &entity->parent->inference.executions[entity->index];
}

#endif
