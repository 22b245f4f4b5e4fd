// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a retention link means for each pair of entity types. */
#include <stdlib.h>
#include <string.h>

#include "timeline/entity.h"
#include "util/array.h"
#include "util/error.h"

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
	u32 *producers = reallocarray(layer->producers, layer->nr_producers + 1UL, sizeof(u32));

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

static int add_workload(struct entity *parent, struct entity *entity)
{
	struct layer *layer = entity_layer(parent);

	if (!layer->backend) {
		/* Only a binding's workload waits for an inference instead of following it. */
		layer->is_binding = parent->next || is_binding_operator(layer->op);
		layer->backend = entity->text;
		entity->text = NULL;
	}
	entity_adopt(parent, entity);
	return 0;
}

static int add_execution(struct entity *parent, struct entity *entity)
{
	if (array_reserve(parent->inference.executions, parent->inference.capacity,
			  parent->inference.nr_executions + 1UL))
		return -ENOMEM;
	entity->index = parent->inference.nr_executions++;
	parent->inference.executions[entity->index].layer = NO_LAYER;
	entity_adopt(parent, entity);
	return 0;
}

static int link_child(struct entity *head, struct entity *tail)
{
	if (!is_loose(tail))
		return STRAY_LINK;
	if (head->type == WORD_INFERENCE && tail->type == WORD_WORKLOAD_EXECUTION)
		return add_execution(head, tail);
	if (entity_layer(head) && tail->type == WORD_WORKLOAD)
		return add_workload(head, tail);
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

int entity_link(struct entity *head, struct entity *tail, enum word attribute)
{
	if (attribute == WORD_CHILD)
		return link_child(head, tail);
	if (attribute == WORD_EXECUTION_OF)
		return link_execution_of(head, tail);
	if (attribute != WORD_CONNECTION)
		return 0;
	if (!entity_layer(head) || !entity_layer(tail) || head->parent != tail->parent ||
	    head->index >= tail->index)
		return STRAY_LINK;
	return add_producer(entity_layer(tail), head->index);
}
