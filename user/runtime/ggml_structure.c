// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns the nodes that BPF described into layers. */
#include "runtime/ggml.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/hash.h"
#include "util/text.h"

#define LIBRARY_PREFIX "libggml-"

static const char *operator_name(const struct plan *plan, const struct node_detail *node)
{
	const char *name = plan->operators[node->op];

	if (!strcmp(name, "UNARY") && node->parameter < FIRST_GLU_OP - FIRST_UNARY_OP)
		return plan->operators[FIRST_UNARY_OP + node->parameter];
	if (!strcmp(name, "GLU") && node->parameter < MAX_OPERATORS - FIRST_GLU_OP)
		return plan->operators[FIRST_GLU_OP + node->parameter];
	return name;
}

static bool has_named_type(const struct plan *plan, const struct node_shape *shape)
{
	return shape->type < MAX_TYPE_NAMES && *plan->type_names[shape->type];
}

bool ggml_step_is_sound(const struct plan *plan, const struct graph_step *step)
{
	const struct node_detail *node = &step->node;

	for (int i = 0; i < MAX_SOURCES; i++)
		if (node->sources[i].type != NO_TENSOR && !has_named_type(plan, &node->sources[i]))
			return false;
	return node->op < FIRST_UNARY_OP && *operator_name(plan, node) &&
	       has_named_type(plan, &node->output);
}

u64 ggml_hash_step(const struct plan *plan, u64 hash, const struct graph_step *step)
{
	const struct node_detail *node = &step->node;
	const char *op = operator_name(plan, node);
	/* What a product's first source is when no operator made it. Other shapes follow the batch.
	 */
	bool has_weights = node->first_source_op == plan->layout.ggml.view_ops[0] &&
			   starts_with(op, "MUL_MAT");

	for (size_t i = 0; i < sizeof(node->name) && node->name[i]; i++)
		hash = hash_mix(hash, (u8)node->name[i]);
	hash = hash_mix(hash_mix(hash_mix(hash, text_hash(op)), node->output.type), step->is_fused);
	for (int i = 0; i < MAX_SOURCES; i++)
		hash = hash_mix(hash, node->sources[i].type);
	for (int i = 0; has_weights && i < 4; i++)
		hash = hash_mix(hash, node->sources[0].sizes[i]);
	return step->is_split ? hash_mix(hash_mix(hash, node->backend), node->nr_nodes) : hash;
}

static char *describe_shapes(const struct plan *plan, const struct node_shape *shapes, int count)
{
	char text[MAX_SOURCES * (OPERATOR_NAME_SIZE + 48)] = "";
	size_t used = 0;

	for (const struct node_shape *shape = shapes; shape < shapes + count; shape++)
		if (shape->type != NO_TENSOR)
			used += snprintf(text + used, sizeof(text) - used, "%s%s[%u,%u,%u,%u]",
					 used ? " " : "", plan->type_names[shape->type],
					 shape->sizes[0], shape->sizes[1], shape->sizes[2],
					 shape->sizes[3]);
	return strdup(text);
}

/* A backend tells its name only to a caller, so "libggml-blas.so" has to stand for BLAS. */
static char *backend_name(const char *library)
{
	char *name;

	if (!library || !starts_with(basename(library), LIBRARY_PREFIX))
		return strdup("other");
	library = basename(library) + strlen(LIBRARY_PREFIX);
	name = strndup(library, strcspn(library, ".-"));
	for (char *letter = name; letter && *letter; letter++)
		*letter = (char)toupper((u8)*letter);
	return name;
}

int ggml_add_layer(const struct plan *plan, const struct graph_step *step,
		   const char *backend_library, struct network *network)
{
	const struct node_detail *node = &step->node;
	struct layer *layer = network_add_layer(network);
	bool is_many = step->is_split && node->nr_nodes > 1;

	if (!layer)
		return -ENOMEM;
	layer->name = is_many ? text_format("%.*s and %u more", (int)sizeof(node->name), node->name,
					    node->nr_nodes - 1) :
				strndup(node->name, sizeof(node->name));
	layer->op = strdup(is_many	  ? "SPLIT" :
			   step->is_fused ? "RMS_NORM+MUL" :
					    operator_name(plan, node));
	layer->backend = step->is_split ? backend_name(backend_library) : strdup("CPU");
	if (!is_many) {
		layer->inputs = describe_shapes(plan, node->sources, MAX_SOURCES);
		layer->outputs = describe_shapes(plan, &node->output, 1);
	}
	if (!layer->name || !layer->op || !layer->backend ||
	    (!is_many && (!layer->inputs || !layer->outputs)))
		return fail_no_memory();
	return 0;
}
