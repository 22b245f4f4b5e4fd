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
	bool started;
	bool announced; /* a network that the sink has been given */
	char *text;	/* its name, backend or reason */
	union {
		struct network *network;
		struct {
			u64 start_ns;
			u32 tid;
			u32 nr_executions;
			size_t capacity;
			struct execution *executions;
		} inference;
		struct task task;
		struct loss loss;
	};
};

/* A zeroed struct is an empty table. */
struct entity_table {
	struct hashmap by_guid;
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
int entity_link(struct entity *head, struct entity *tail, enum word attribute);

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
