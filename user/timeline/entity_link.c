// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a retention link means for each pair of entity types. */
#include <stdlib.h>
#include <string.h>

#include "timeline/entity.h"
#include "util/array.h"
#include "util/error.h"

/* Arm NN declares new input and output workloads for each inference, and never retires them. */
#define WORKLOADS_KEPT 256

/* Whether @entity is still a child of the root. */
static bool is_loose(const struct entity *entity)
{
	return !entity->parent->parent;
}

static int add_layer(struct entity *network, struct entity *entity)
{
	struct layer *layer;

	if (network->announced)
		return fail(EBADMSG, "layer %llu joins a network that has already run",
			    entity->guid);
	if (network->network->nr_layers >= LAYER_LIMIT)
		return fail_limit("a network's layers", LAYER_LIMIT);
	layer = network_add_layer(network->network);
	if (!layer)
		return fail_no_memory();
	layer->name = entity->text;
	layer->is_binding = true;
	entity->text = NULL;
	entity->index = network->network->nr_layers - 1;
	entity_adopt(network, entity);
	return 0;
}

static int add_producer(struct layer *layer, u32 producer)
{
	u32 *producers;

	if (layer->nr_producers >= INPUT_LIMIT)
		return fail_limit("a layer's inputs", INPUT_LIMIT);
	producers = reallocarray(layer->producers, layer->nr_producers + 1UL, sizeof(u32));
	if (!producers)
		return fail_no_memory();
	producers[layer->nr_producers++] = producer;
	layer->producers = producers;
	return 0;
}

static bool is_binding_operator(const char *op)
{
	return op && (!strcmp(op, "Input") || !strcmp(op, "Output"));
}

static int add_workload(struct entity_table *table, struct entity *parent, struct entity *entity)
{
	struct layer *layer = entity_layer(parent);

	if (!layer->backend) {
		/* Only a binding's workload waits for an inference instead of following it. */
		layer->is_binding = parent->next || is_binding_operator(layer->op);
		layer->backend = entity->text;
		entity->text = NULL;
	}
	entity_adopt(parent, entity);
	if (parent->parent->announced && parent->nr_children > WORKLOADS_KEPT)
		entity_release(table, parent->first_child);
	return 0;
}

static int add_execution(struct entity *parent, struct entity *entity)
{
	if (parent->inference.nr_executions >= EXECUTION_LIMIT)
		return fail_limit("an inference's executions", EXECUTION_LIMIT);
	if (array_reserve(parent->inference.executions, parent->inference.capacity,
			  parent->inference.nr_executions + 1UL))
		return -ENOMEM;
	if (parent->inference.waits &&
	    array_reserve(parent->inference.waits, parent->inference.wait_capacity,
			  parent->inference.nr_executions + 2UL))
		return -ENOMEM;
	entity->index = parent->inference.nr_executions++;
	parent->inference.executions[entity->index].layer = NO_LAYER;
	entity_adopt(parent, entity);
	return 0;
}

/*
 * Each time its timeline is activated, Arm NN sends the structure again, and links every compute
 * layer to every workload. Both come in the order of execution, so each layer keeps the first
 * workload that no earlier layer kept.
 */
static int link_child_again(struct entity_table *table, struct entity *head, struct entity *tail)
{
	if (entity_layer(tail) && tail->parent == head) {
		entity_layer(tail)->nr_producers = 0; /* its connections follow */
		return 0;
	}
	if (tail->type != WORD_WORKLOAD || !entity_layer(head) ||
	    tail->parent->parent != head->parent)
		return STRAY_LINK;
	return tail->previous ? add_workload(table, head, tail) : 0;
}

static int link_child(struct entity_table *table, struct entity *head, struct entity *tail)
{
	if (!is_loose(tail))
		return link_child_again(table, head, tail);
	if (head->type == WORD_INFERENCE && tail->type == WORD_WORKLOAD_EXECUTION)
		return add_execution(head, tail);
	if (entity_layer(head) && tail->type == WORD_WORKLOAD)
		return add_workload(table, head, tail);
	if (head->type == WORD_NETWORK && tail->type == WORD_LAYER)
		return add_layer(head, tail);
	return STRAY_LINK;
}

static int link_execution_of(struct entity *head, struct entity *tail)
{
	struct execution *execution = entity_execution(tail);

	if (execution && head->type == WORD_WORKLOAD && entity_layer(head->parent) &&
	    head->parent->parent == tail->parent->parent)
		execution->layer = head->parent->index;
	else if (head->type == WORD_NETWORK && tail->type == WORD_INFERENCE && is_loose(tail))
		entity_adopt(head, tail);
	else
		return STRAY_LINK;
	return 0;
}

bool entity_link_exported_output(struct entity *execution)
{
	const struct entity *inference = execution->parent;
	u32 nr_found = 0, found = 0;
	struct network *network;

	if (inference->parent->type != WORD_NETWORK)
		return false;
	network = inference->parent->network;
	/* Outputs come last. */
	for (u32 i = network->nr_layers; i-- && network->layers[i].is_binding;) {
		if (network->layers[i].nr_producers && !network->layers[i].backend) {
			found = i;
			nr_found++;
		}
	}
	if (nr_found == 1)
		entity_execution(execution)->layer = found;
	return nr_found == 1;
}

enum word entity_implied_role(const struct entity *head, const struct entity *tail)
{
	if (head->type == WORD_LAYER && tail->type == WORD_LAYER)
		return WORD_CONNECTION;
	if (head->type == WORD_WORKLOAD || tail->type == WORD_INFERENCE)
		return WORD_EXECUTION_OF;
	return WORD_CHILD;
}

int entity_link(struct entity_table *table, struct entity *head, struct entity *tail,
		enum word attribute)
{
	if (attribute == WORD_CHILD)
		return link_child(table, head, tail);
	if (attribute == WORD_EXECUTION_OF)
		return link_execution_of(head, tail);
	if (attribute != WORD_CONNECTION)
		return 0;
	if (!entity_layer(head) || !entity_layer(tail) || head->parent != tail->parent ||
	    head->index >= tail->index)
		return STRAY_LINK;
	return add_producer(entity_layer(tail), head->index);
}
