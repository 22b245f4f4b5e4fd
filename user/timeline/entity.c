// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/entity.h"

#include <stdlib.h>
#include <string.h>

#include "timeline/waits_label.h"
#include "util/array.h"
#include "util/error.h"
#include "util/units.h"

enum {
	TEXT_LIMIT = 1 << 20
};

static void unlink_entity(struct entity *entity)
{
	struct entity *parent = entity->parent;

	if (!parent)
		return;
	parent->nr_children--;
	*(entity->previous ? &entity->previous->next : &parent->first_child) = entity->next;
	*(entity->next ? &entity->next->previous : &parent->last_child) = entity->previous;
}

void entity_adopt(struct entity *parent, struct entity *child)
{
	unlink_entity(child);
	child->parent = parent;
	child->previous = parent->last_child;
	child->next = NULL;
	*(parent->last_child ? &parent->last_child->next : &parent->first_child) = child;
	parent->last_child = child;
	parent->nr_children++;
}

int entity_declare(struct entity_table *table, u64 guid)
{
	struct entity *entity;

	if (hashmap_get(&table->by_guid, guid))
		return 0;
	if (table->by_guid.count >= ENTITY_LIMIT)
		return fail_limit("live entities", ENTITY_LIMIT);
	entity = calloc(1, sizeof(*entity));
	if (!entity || hashmap_put(&table->by_guid, guid, entity)) {
		free(entity);
		return fail_no_memory();
	}
	entity->guid = guid;
	entity_adopt(&table->root, entity);
	return 0;
}

static void free_entity(void *value)
{
	struct entity *entity = value;

	if (entity->type == WORD_NETWORK) {
		network_put(entity->network);
	} else if (entity->type == WORD_INFERENCE) {
		free(entity->inference.executions);
		free(entity->inference.waits);
	}
	free(entity->text);
	free(entity);
}

void entity_release(struct entity_table *table, struct entity *entity)
{
	struct entity *above = entity->parent;

	while (entity != above) {
		struct entity *parent = entity->parent;

		if (entity->first_child) {
			entity = entity->first_child;
			continue;
		}
		unlink_entity(entity);
		hashmap_remove(&table->by_guid, entity->guid);
		table->nr_inferences -= entity->type == WORD_INFERENCE;
		free_entity(entity);
		entity = parent;
	}
}

void entity_table_clear(struct entity_table *table)
{
	hashmap_clear(&table->by_guid, free_entity);
	table->nr_inferences = 0;
	table->root = (struct entity){ 0 };
}

static char **text_field(struct entity *entity, enum word attribute)
{
	struct network *network = entity->type == WORD_NETWORK ? entity->network : NULL;
	struct layer *layer = entity_layer(entity);

	switch (attribute) {
	case WORD_NAME:
		return layer ? &layer->name : &entity->text;
	case WORD_BACKEND_ID:
	case WORD_REASON:
		return &entity->text;
	case WORD_OPERATOR:
		return layer ? &layer->op : NULL;
	case WORD_INPUTS:
		return layer ? &layer->inputs : NULL;
	case WORD_OUTPUTS:
		return layer ? &layer->outputs : NULL;
	case WORD_RUNTIME:
		return network ? &network->runtime : NULL;
	case WORD_MISSING:
		return network ? &network->missing : NULL;
	case WORD_SAMPLING:
		return network ? &network->sampling : NULL;
	default:
		return NULL;
	}
}

static int store_text(char **field, const char *text, bool append)
{
	size_t kept = append && *field ? strlen(*field) : 0, size = strlen(text) + 1;
	char *joined;

	if (kept + size > TEXT_LIMIT)
		return fail(E2BIG, "a text is over the limit of %d bytes", TEXT_LIMIT);
	joined = realloc(*field, kept + size);
	if (!joined)
		return fail_no_memory();
	memcpy(joined + kept, text, size);
	*field = joined;
	return 0;
}

static int store_number(struct entity *entity, enum word attribute, const char *text)
{
	u64 number = 0;
	int err = parse_count(text, &number);

	if (entity->type == WORD_NETWORK && attribute == WORD_PROCESS_ID)
		entity->network->pid = number;
	else if (entity->type == WORD_NETWORK && attribute == WORD_LOADED_EARLIER)
		entity->network->loaded_earlier = number;
	else if (entity->type == WORD_INFERENCE && attribute == WORD_BATCH)
		entity->inference.batch = min(number, UINT32_MAX);
	else if (entity->type == WORD_THREAD && attribute == WORD_PROCESS_ID)
		entity->task.pid = number;
	else if (entity->type == WORD_THREAD && attribute == WORD_THREAD_ID)
		entity->task.tid = number;
	else if (entity->type == WORD_LOSS && attribute == WORD_RECORDS)
		entity->loss.records = number;
	else if (entity->type == WORD_LOSS && attribute == WORD_INFERENCES)
		entity->loss.inferences = number;
	else
		return 0;
	return err;
}

static int store_waits(struct entity *entity, const char *text)
{
	struct entity *owner = entity_execution(entity) ? entity->parent : entity;

	if (owner->type != WORD_INFERENCE)
		return 0;
	if (array_reserve(owner->inference.waits, owner->inference.wait_capacity,
			  owner->inference.nr_executions + 1UL))
		return -ENOMEM;
	owner->has_waits |= owner == entity;
	return waits_label_parse(text,
				 &owner->inference.waits[owner == entity ? 0 : entity->index + 1]);
}

int entity_set_attribute(struct entity *entity, enum word attribute, const char *text)
{
	bool append = attribute == WORD_CONTINUED;
	char **field;

	if (!append)
		entity->last_attribute = attribute;
	if (attribute == WORD_WAITS)
		return store_waits(entity, text);
	field = text_field(entity, entity->last_attribute);
	return field ? store_text(field, text, append) : store_number(entity, attribute, text);
}
