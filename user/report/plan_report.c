// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/plan_report.h"

#include <string.h>

#include "binary/code.h"
#include "runtime/runtime.h"
#include "util/text.h"

#define MEMBER(name, part)                                                 \
	{                                                                  \
#name, offsetof(struct object_layout, name), LAYOUT_##part \
	}

static const struct {
	const char *name;
	size_t position;
	enum layout_part part;
} members[] = {
	MEMBER(graph_layers, GRAPH),
	MEMBER(node_layer, GRAPH),
	MEMBER(layer_name, GRAPH),
	MEMBER(layer_type, GRAPH),
	MEMBER(layer_backend, BACKEND),
	MEMBER(layer_inputs, SLOTS),
	MEMBER(input_size, SLOTS),
	MEMBER(input_connection, SLOTS),
	MEMBER(input_is_overridden, OVERRIDES),
	MEMBER(input_override, OVERRIDES),
	MEMBER(layer_outputs, SLOTS),
	MEMBER(output_size, SLOTS),
	MEMBER(output_handler, TENSORS),
	MEMBER(handler_tensor, TENSORS),
	MEMBER(tensor_type, TENSORS),
	MEMBER(tensor_rank, TENSORS),
	MEMBER(tensor_dimensions, TENSORS),
	MEMBER(copy_pairs, COPIES),
	MEMBER(ggml.type, GGML),
	MEMBER(ggml.sizes, GGML),
	MEMBER(ggml.op, GGML),
	MEMBER(ggml.parameters, GGML),
	MEMBER(ggml.sources, GGML),
	MEMBER(ggml.name, GGML),
	MEMBER(ggml.graph_length, GGML),
	MEMBER(ggml.graph_nodes, GGML),
	MEMBER(ggml.backend_name, GGML),
};

static void print_site(FILE *out, const struct plan *plan, const struct site *site)
{
	fprintf(out, "  %-7s %4u  %#10llx  %#11llx  %s", site_role_name(site->role), site->path,
		site->address, site->file_offset, site->is_emulated ? "emulated" : "stepped");
	if (site_has_key(site->role))
		fprintf(out, ", key in %s",
			instruction_set_of(plan->architecture)->register_names[site->key_register]);
	fputc('\n', out);
}

static void print_offsets(FILE *out, const char *name, const __u32 *offsets, u32 count)
{
	if (!count)
		return;
	fprintf(out, "  %-20s", name);
	for (u32 i = 0; i < count; i++)
		fprintf(out, " %u", offsets[i]);
	fputc('\n', out);
}

static void print_layout(FILE *out, const struct object_layout *layout)
{
	for (int path = 0; path < MAX_PATHS; path++) {
		char name[32];

		snprintf(name, sizeof(name), "queues_of_path_%d", path);
		print_offsets(out, name, layout->paths[path].offsets, layout->paths[path].count);
	}
	print_offsets(out, "identity", layout->identity.offsets, layout->identity.length);
	print_offsets(out, "graph", layout->graph.offsets, layout->graph.length);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		print_offsets(out, members[i].name,
			      (const __u32 *)((const char *)layout + members[i].position),
			      !!(layout->parts & members[i].part));
}

static void print_field(FILE *out, const char *name, const char *text)
{
	char visible[4096];

	fprintf(out, "%-14s%s\n", name, text_visible(visible, sizeof(visible), text));
}

void print_plan(FILE *out, const char *path, const struct plan *plan)
{
	print_field(out, "library:", path);
	print_field(out, "runtime:", plan->runtime->name);
	print_field(out, "version:", *plan->version ? plan->version : "unknown");
	print_field(out, "architecture:", architecture_name(plan->architecture));
	print_field(out, "missing:", *plan->missing ? plan->missing : "nothing");
	fprintf(out, "operators:    %u\n", plan->nr_operators);
	fputs("\nsites:\n  ROLE    PATH     ADDRESS  FILE OFFSET  INSTRUCTION\n", out);
	for (u32 i = 0; i < plan->nr_sites; i++)
		print_site(out, plan, &plan->sites[i]);
	fputs("\noffsets:\n", out);
	print_layout(out, &plan->layout);
}
