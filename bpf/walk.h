/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Sends a network's layers from inside the traced thread, because a short-lived process is gone
 * before the collector could read it. A walk that fills the ring goes on at the next inference.
 */
#ifndef NNSNOOP_BPF_WALK_H
#define NNSNOOP_BPF_WALK_H

#include "bpf/common.h"

#define MAX_WALKERS 64

/* Threads may walk one network at once, so a cursor is one word: index << 45 | node / 8. */
#define CURSOR_NODE_BITS 45

/* Not per CPU: a uprobe program can be preempted by another. */
MAP(walkers, BPF_MAP_TYPE_HASH, MAX_WALKERS, __u64, struct layer_buffer);

#define WALK_INTERRUPTED (-1)

struct walk {
	void *context;
	const struct thread_state *thread;
	const struct object_layout *layout;
	struct network_state *network;
	struct layer_buffer *buffer;
	__u64 head, node;
	__u64 inputs, outputs;
	__u32 index;
	int status; /* enum structure_status, or WALK_INTERRUPTED */
};

static __always_inline long read_tensor(const struct object_layout *layout, __u64 tensor,
					struct slot_record *slot)
{
	return read_user(&slot->type, sizeof(slot->type), tensor + layout->tensor_type) |
	       read_user(&slot->rank, sizeof(slot->rank), tensor + layout->tensor_rank) |
	       read_user(slot->dimensions, sizeof(slot->dimensions),
			 tensor + layout->tensor_dimensions);
}

static long read_slot(__u64 index, struct walk *walk)
{
	const struct object_layout *layout = walk->layout;
	__u64 nr_inputs = walk->buffer->record.nr_inputs, address, tensor = 0;
	struct slot_record *slot = (struct slot_record *)walk->buffer->tail + index % MAX_SLOTS;
	__u8 is_overridden = 0;

	slot->type = NO_TENSOR;
	if (index < nr_inputs) {
		address = walk->inputs + index * layout->input_size;
		slot->output_slot = read_pointer(address + layout->input_connection);
		if (layout->parts & LAYOUT_OVERRIDES)
			read_user(&is_overridden, 1, address + layout->input_is_overridden);
		if (is_overridden)
			tensor = address + layout->input_override;
	} else {
		slot->output_slot = walk->outputs + (index - nr_inputs) * layout->output_size;
		address = read_pointer(slot->output_slot + layout->output_handler);
		slot->handle = read_pointer(address);
		tensor = address + layout->handler_tensor;
	}
	if (tensor && (layout->parts & LAYOUT_TENSORS) && read_tensor(layout, tensor, slot)) {
		walk->status = STRUCTURE_UNREADABLE;
		return 1;
	}
	return 0;
}

static __always_inline int count_slots(struct walk *walk, __u64 layer)
{
	const struct object_layout *layout = walk->layout;
	__u64 inputs = 0, outputs = 0;

	if (layout->parts & LAYOUT_SLOTS) {
		inputs = vector_bytes(layer + layout->layer_inputs, &walk->inputs);
		outputs = vector_bytes(layer + layout->layer_outputs, &walk->outputs);
		if ((inputs | outputs) >> 32 || inputs % layout->input_size ||
		    outputs % layout->output_size)
			return STRUCTURE_UNREADABLE;
		inputs /= layout->input_size;
		outputs /= layout->output_size;
	}
	walk->buffer->record.nr_inputs = inputs;
	walk->buffer->record.nr_outputs = outputs;
	return inputs + outputs > MAX_SLOTS ? STRUCTURE_TOO_LARGE : STRUCTURE_WHOLE;
}

static __always_inline long read_string(char *to, __u32 size, __u64 string)
{
	return bpf_probe_read_user_str(to, size, (const void *)read_pointer(string));
}

static __always_inline int send_layer(struct walk *walk, __u64 layer)
{
	const struct object_layout *layout = walk->layout;
	struct layer_record *record = &walk->buffer->record;
	int status = count_slots(walk, layer);
	__u64 used, name_size, size;

	if (status)
		return status;
	bpf_loop(record->nr_inputs + record->nr_outputs, read_slot, walk, 0);
	used = (record->nr_inputs + record->nr_outputs) * sizeof(struct slot_record);
	barrier_var(used);
	if (walk->status || used > MAX_SLOTS * sizeof(struct slot_record))
		return STRUCTURE_UNREADABLE;
	name_size = read_string(walk->buffer->tail + used, MAX_NAME_SIZE + 2,
				layer + layout->layer_name);
	barrier_var(name_size);
	if (name_size > MAX_NAME_SIZE + 2 ||
	    read_user(&record->type, sizeof(record->type), layer + layout->layer_type))
		return STRUCTURE_UNREADABLE;
	if ((layout->parts & LAYOUT_BACKEND) &&
	    read_string(record->backend, BACKEND_SIZE, layer + layout->layer_backend) < 0)
		return STRUCTURE_UNREADABLE;
	record->header.network = walk->network->serial;
	record->index = walk->index;
	record->name_size = name_size;
	size = sizeof(*record) + used + name_size;
	barrier_var(size);
	if (size > sizeof(*walk->buffer))
		return STRUCTURE_UNREADABLE;
	if (!send(walk->context, walk->thread, &record->header, RECORD_LAYER, size))
		return WALK_INTERRUPTED;
	return STRUCTURE_WHOLE;
}

static long walk_node(__u64 round, struct walk *walk)
{
	__u64 next = read_pointer(walk->node);

	if (walk->node == walk->head)
		return 1;
	/* The back link is what shows a list that is damaged or cyclic. */
	if (!next || read_pointer(next + 8) != walk->node)
		walk->status = STRUCTURE_UNREADABLE;
	else if (walk->index >= MAX_LAYERS)
		walk->status = STRUCTURE_TOO_LARGE;
	else
		walk->status =
			send_layer(walk, read_pointer(walk->node + walk->layout->node_layer));
	if (walk->status)
		return 1;
	walk->node = next;
	walk->index++;
	if (!(next >> (CURSOR_NODE_BITS + 3)))
		walk->network->cursor = (__u64)walk->index << CURSOR_NODE_BITS | next >> 3;
	return 0;
}

static __always_inline void walk_graph(struct walk *walk, __u64 key)
{
	__u64 task = bpf_get_current_task(), cursor = walk->network->cursor;

	walk->buffer = create_blank(&walkers, &task);
	if (!walk->buffer) {
		walk->status = WALK_INTERRUPTED;
		return;
	}
	walk->head = follow_chain(&walk->layout->graph, key) + walk->layout->graph_layers;
	walk->index = cursor >> CURSOR_NODE_BITS;
	walk->node = cursor ? (cursor & ((1ULL << CURSOR_NODE_BITS) - 1)) << 3 :
			      read_pointer(walk->head);
	/* With the first back link right too, the only cycle left is the one through the head. */
	if (!cursor && read_pointer(walk->node + 8) != walk->head)
		walk->status = STRUCTURE_UNREADABLE;
	else
		bpf_loop(MAX_LAYERS + 1, walk_node, walk, 0);
	bpf_map_delete_elem(&walkers, &task);
}

static __always_inline bool announce_network(struct walk *walk, __u64 key, __u32 library)
{
	struct network_record record = {
		.header.network = walk->network->serial,
		.key = key,
		.identity = walk->network->identity,
		.start_time = walk->network->start_time,
		.library = library,
		.load_observed = walk->network->load_observed,
	};

	if (!send(walk->context, walk->thread, &record.header, RECORD_NETWORK, sizeof(record)))
		return false;
	walk->network->is_announced = true;
	return true;
}

static __always_inline bool end_structure(struct walk *walk, __u64 key)
{
	struct structure_end_record record = {
		.header.network = walk->network->serial,
		.status = walk->status,
		.nr_layers = walk->index,
	};
	__u64 begin;

	record.main_queue_length =
		vector_bytes(key + walk->layout->paths[0].offsets[1], &begin) >> 3;
	return send(walk->context, walk->thread, &record.header, RECORD_STRUCTURE_END,
		    sizeof(record));
}

/* Sets is_described once the collector has all that it will get. */
static __always_inline void describe_network(struct walk *walk, __u64 key, __u32 library)
{
	if (!walk->network->is_announced && !announce_network(walk, key, library))
		return;
	if (walk->layout->parts & LAYOUT_GRAPH)
		walk_graph(walk, key);
	else
		walk->status = STRUCTURE_NO_LAYOUT;
	if (walk->status == WALK_INTERRUPTED)
		return;
	if (end_structure(walk, key))
		walk->network->is_described = true;
}

#endif
