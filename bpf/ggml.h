/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Describes ggml's tensors as they are computed: a rebuilt graph reuses their addresses. */
#ifndef NNSNOOP_BPF_GGML_H
#define NNSNOOP_BPF_GGML_H

#include "bpf/common.h"

#define MAX_SPLIT_SCAN 8

static __always_inline __u32 read_u32(__u64 address)
{
	__u32 value = NO_TENSOR;

	if (read_user(&value, sizeof(value), address))
		return NO_TENSOR;
	return value;
}

static __always_inline void read_shape(const struct ggml_layout *layout, __u64 tensor,
				       struct node_shape *shape)
{
	__u64 sizes[4] = {};

	shape->type = tensor ? read_u32(tensor + layout->type) : NO_TENSOR;
	if (tensor)
		read_user(sizes, sizeof(sizes), tensor + layout->sizes);
	for (int i = 0; i < 4; i++)
		shape->sizes[i] = sizes[i];
}

static __always_inline void describe_node(const struct ggml_layout *layout, __u64 tensor,
					  struct node_detail *node)
{
	__u64 sources[MAX_SOURCES] = {};

	node->tensor = tensor;
	node->op = read_u32(tensor + layout->op);
	node->parameter = read_u32(tensor + layout->parameters);
	read_user(node->name, sizeof(node->name), tensor + layout->name);
	read_user(sources, sizeof(sources), tensor + layout->sources);
	node->first_source_op = sources[0] ? read_u32(sources[0] + layout->op) : NO_TENSOR;
	read_shape(layout, tensor, &node->output);
	for (int i = 0; i < MAX_SOURCES; i++)
		read_shape(layout, sources[i], &node->sources[i]);
}

static __always_inline bool is_view(const struct ggml_layout *layout, __u64 tensor)
{
	__u32 op = read_u32(tensor + layout->op);

	for (int i = 0; i < NR_VIEW_OPS; i++)
		if (op == layout->view_ops[i])
			return true;
	return false;
}

/* A split is described by the first node that it computes. */
static __always_inline void describe_split(const struct ggml_layout *layout, __u64 backend,
					   __u64 graph, struct node_detail *node)
{
	__u64 nodes = read_pointer(graph + layout->graph_nodes), first = 0;
	__u32 length = read_u32(graph + layout->graph_length), computed = 0;

	for (int i = MAX_SPLIT_SCAN - 1; i >= 0; i--) {
		__u64 tensor = i < length ? read_pointer(nodes + i * sizeof(__u64)) : 0;

		if (tensor && !is_view(layout, tensor)) {
			first = tensor;
			computed++;
		}
	}
	describe_node(layout, first ?: read_pointer(nodes), node);
	node->backend = read_pointer(backend + layout->backend_name);
	node->nr_nodes = length > MAX_SPLIT_SCAN ? length : computed;
}

#endif
