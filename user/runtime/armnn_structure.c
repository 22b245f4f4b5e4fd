// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns the layers that BPF read into a network, and says which of them each workload runs. */
#include "runtime/armnn.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/error.h"
#include "util/hashmap.h"
#include "util/text.h"

#define TENSOR_TEXT_SIZE (24 + 11 * MAX_DIMENSIONS)

enum {
	INPUT_QUEUE,
	MAIN_QUEUE,
	OUTPUT_QUEUE
};

struct queue {
	struct queued {
		u32 layer;
		bool is_constant;
		u64 handle;
	} * items;
	size_t count, capacity;
};

struct output {
	u32 layer;
	struct slot_record slot;
};

struct structure {
	struct queue queues[MAX_QUEUES];
	struct hashmap outputs; /* by slot address, until the last layer is in */
};

static size_t describe_tensor(const struct plan *plan, const struct slot_record *slot, char *text)
{
	size_t used;

	if (slot->type < plan->nr_data_types)
		used = sprintf(text, "%s[", plan->data_types[slot->type]);
	else
		used = sprintf(text, "Type%u[", slot->type);
	for (u32 i = 0; i < slot->rank; i++)
		used += sprintf(text + used, "%s%u", i ? "," : "", slot->dimensions[i]);
	return used + sprintf(text + used, "]");
}

static int append_tensor(const struct plan *plan, const struct slot_record *slot, char **list)
{
	size_t used = *list ? strlen(*list) : 0;
	char text[TENSOR_TEXT_SIZE], *grown;
	size_t length;

	if (!(plan->layout.parts & LAYOUT_TENSORS))
		return 0;
	if (slot->rank > MAX_DIMENSIONS)
		return fail(EINVAL, "a tensor has %u dimensions", slot->rank);
	length = describe_tensor(plan, slot, text);
	grown = realloc(*list, used + length + 2);
	if (!grown)
		return fail_no_memory();
	sprintf(grown + used, "%s%s", used ? " " : "", text);
	*list = grown;
	return 0;
}

static int add_input(const struct plan *plan, const struct structure *structure,
		     const struct slot_record *slot, struct layer *layer)
{
	const struct output *source = hashmap_get(&structure->outputs, slot->output_slot);

	if (!source)
		return fail(EINVAL, "an input is not fed by an earlier layer");
	layer->producers[layer->nr_producers++] = source->layer;
	return append_tensor(plan, slot->type == NO_TENSOR ? &source->slot : slot, &layer->inputs);
}

static int add_output(const struct plan *plan, struct structure *structure,
		      const struct slot_record *slot, u32 index, struct layer *layer)
{
	struct output *output;

	if (hashmap_get(&structure->outputs, slot->output_slot))
		return fail(EINVAL, "two layers share an output");
	output = malloc(sizeof(*output));
	if (!output || hashmap_put(&structure->outputs, slot->output_slot, output)) {
		free(output);
		return fail_no_memory();
	}
	*output = (struct output){ index, *slot };
	return append_tensor(plan, slot, &layer->outputs);
}

static int add_to_queue(struct structure *structure, const struct layer_record *record,
			struct layer *layer)
{
	const struct slot_record *slots = (const struct slot_record *)(record + 1);
	int which = !strcmp(layer->op, "Input")	 ? INPUT_QUEUE :
		    !strcmp(layer->op, "Output") ? OUTPUT_QUEUE :
						   MAIN_QUEUE;
	struct queue *queue = &structure->queues[which];

	layer->is_binding = which != MAIN_QUEUE;
	if (array_reserve(queue->items, queue->capacity, queue->count + 1))
		return -ENOMEM;
	queue->items[queue->count++] = (struct queued){
		.layer = record->index,
		.is_constant = !strcmp(layer->op, "Constant"),
		.handle = record->nr_outputs ? slots[record->nr_inputs].handle : 0,
	};
	return 0;
}

static int name_layer(const struct plan *plan, const struct layer_record *record,
		      struct layer *layer)
{
	const char *name = (const char *)((const struct slot_record *)(record + 1) +
					  record->nr_inputs + record->nr_outputs);
	bool has_backend = plan->layout.parts & LAYOUT_BACKEND;

	if (record->type >= plan->nr_operators)
		return fail(EINVAL, "a layer has the unknown type %u", record->type);
	layer->name = text_format("%.*s%s", (int)min(record->name_size, MAX_NAME_SIZE), name,
				  record->name_size > MAX_NAME_SIZE + 1 ? "..." : "");
	layer->op = strdup(plan->operators[record->type]);
	layer->backend = has_backend ? strndup(record->backend, sizeof(record->backend)) : NULL;
	layer->producers = calloc(record->nr_inputs + 1, sizeof(*layer->producers));
	if (!layer->name || !layer->op || (has_backend && !layer->backend) || !layer->producers)
		return fail_no_memory();
	return 0;
}

int armnn_add_layer(const struct plan *plan, const struct layer_record *record,
		    struct network *network, struct structure **structure)
{
	const struct slot_record *slot = (const struct slot_record *)(record + 1);
	struct layer *layer = network_add_layer(network);
	int err;

	if (!*structure)
		*structure = calloc(1, sizeof(**structure));
	if (!layer || !*structure)
		return fail_no_memory();
	err = name_layer(plan, record, layer);
	for (u32 i = 0; !err && i < record->nr_inputs; i++)
		err = add_input(plan, *structure, slot++, layer);
	for (u32 i = 0; !err && i < record->nr_outputs; i++)
		err = add_output(plan, *structure, slot++, record->index, layer);
	return err ?: add_to_queue(*structure, record, layer);
}

int armnn_finish(const struct structure_end_record *record, struct network *network,
		 struct structure *structure)
{
	struct queue *queue = &structure->queues[MAIN_QUEUE];
	size_t kept = 0;

	hashmap_clear(&structure->outputs, free);
	if (queue->count == record->main_queue_length)
		return 0;
	/* Asynchronous networks run constants only at load. */
	for (size_t i = 0; i < queue->count; i++)
		if (!queue->items[i].is_constant)
			queue->items[kept++] = queue->items[i];
	queue->count = kept;
	if (kept != record->main_queue_length)
		return fail(EINVAL, "%u layers do not account for %u workloads", network->nr_layers,
			    record->main_queue_length);
	return 0;
}

/* An imported input has no workload. The others are known by the tensor that they fill. */
static u32 find_copied_input(const struct queue *inputs, const struct begin_detail *begin, u32 step)
{
	const __u64 *handles = (const __u64 *)(begin + 1);

	for (size_t i = 0; step < begin->nr_handles && handles[step] && i < inputs->count; i++)
		if (inputs->items[i].handle == handles[step])
			return inputs->items[i].layer;
	return NO_LAYER;
}

bool armnn_map_steps(const struct structure *structure, const struct queue_set *queues,
		     const struct begin_detail *begin, struct execution *steps)
{
	const struct queue *queue =
		&structure->queues[queues->count == 1 ? MAIN_QUEUE : INPUT_QUEUE];

	for (u32 i = 0; i < queues->count; i++, queue++) {
		bool is_whole = begin->lengths[i] == queue->count;

		if (!is_whole &&
		    (queue != &structure->queues[INPUT_QUEUE] || begin->lengths[i] > queue->count))
			return false;
		for (u32 step = 0; step < begin->lengths[i]; step++)
			steps++->layer = is_whole ? queue->items[step].layer :
						    find_copied_input(queue, begin, step);
	}
	return true;
}

u32 armnn_queued_layer(const struct structure *structure, u32 queue, u32 index)
{
	return index < structure->queues[queue].count ?
		       structure->queues[queue].items[index].layer :
		       NO_LAYER;
}

void armnn_release(struct structure *structure)
{
	if (!structure)
		return;
	hashmap_clear(&structure->outputs, free);
	for (int i = 0; i < MAX_QUEUES; i++)
		free(structure->queues[i].items);
	free(structure);
}
