// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "runtime/ggml.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "binary/accessor.h"
#include "binary/exits.h"
#include "binary/sites.h"
#include "util/error.h"

#define RUN_GRAPH "ggml_backend_sched_graph_compute_async"
#define RUN_SPLIT "ggml_backend_graph_compute_async"
#define RUN_NODE  "ggml_cpu_extra_compute_forward"
#define RUN_FUSED "ggml_compute_forward_rms_norm_mul_fused"

#define MAX_SIZES_OFFSET 256

/* The tables have no stated length, so a name past the end is read too, and never looked up. */
static void read_names(struct code *code, struct plan *plan, const char *function, u32 first,
		       u32 end)
{
	for (u32 i = first; i < end; i++)
		if (!accessor_names(code, function, i - first, plan->operators[i],
				    OPERATOR_NAME_SIZE))
			plan->operators[i][0] = '\0';
}

static bool derive_names(struct code *code, struct plan *plan)
{
	static const char *const views[NR_VIEW_OPS] = { "NONE", "RESHAPE", "VIEW", "PERMUTE",
							"TRANSPOSE" };

	read_names(code, plan, "ggml_op_name", 0, FIRST_UNARY_OP);
	read_names(code, plan, "ggml_unary_op_name", FIRST_UNARY_OP, FIRST_GLU_OP);
	read_names(code, plan, "ggml_glu_op_name", FIRST_GLU_OP, MAX_OPERATORS);
	plan->nr_operators = MAX_OPERATORS;
	for (u32 i = 0; i < MAX_TYPE_NAMES; i++)
		if (!accessor_names(code, "ggml_type_name", i, plan->type_names[i],
				    OPERATOR_NAME_SIZE))
			plan->type_names[i][0] = '\0';
	for (int i = 0; i < NR_VIEW_OPS; i++) {
		int op = plan_find_operator(plan, views[i]);

		if (op < 0)
			return false;
		plan->layout.ggml.view_ops[i] = op;
	}
	return !strcmp(plan->type_names[0], "f32");
}

static bool derive_sizes(struct code *code, u32 *offset)
{
	u64 product;

	for (*offset = 0; *offset < MAX_SIZES_OFFSET; *offset += 8) {
		const struct mock_object tensor = {
			.nr_fields = 4,
			.fields = { { *offset, 2 },
				    { *offset + 8, 3 },
				    { *offset + 16, 5 },
				    { *offset + 24, 7 } },
		};

		if (accessor_computes(code, "ggml_nelements", &tensor, &product) && product == 210)
			return true;
	}
	return false;
}

/* ggml_get_unary_op() aborts for any other operator, so this checks that offset too. */
static bool derive_operator(struct code *code, struct plan *plan)
{
	struct ggml_layout *layout = &plan->layout.ggml;
	struct mock_object tensor = { .nr_fields = 1 };
	struct member parameters;

	if (!accessor_first_read(code, "ggml_op_desc", 0, &layout->op))
		return false;
	tensor.fields[0] = (struct field){ layout->op, plan_find_operator(plan, "UNARY") };
	if (!accessor_returns_from(code, "ggml_get_unary_op", &tensor, &parameters) ||
	    parameters.depth != 1)
		return false;
	layout->parameters = parameters.offsets[0];
	tensor.fields[0].value = layout->view_ops[0];
	return !accessor_can_return(code, "ggml_get_unary_op", &tensor);
}

/* Returns what could not be found, or NULL. */
static const char *derive_layout(struct code *code, struct plan *plan)
{
	struct ggml_layout *layout = &plan->layout.ggml;
	struct member name;

	if (!derive_names(code, plan))
		return "its names of operators and types were not found";
	if (!accessor_returns(code, "ggml_get_name", &name) || name.depth)
		return "a tensor's name was not found";
	layout->name = name.addend;
	if (!accessor_first_read(code, "ggml_element_size", 0, &layout->type) ||
	    !derive_sizes(code, &layout->sizes))
		return "a tensor's type and shape were not found";
	if (!derive_operator(code, plan))
		return "a tensor's operator was not found";
	if (!accessor_stores_argument(code, "ggml_transpose", &layout->sources))
		return "a tensor's sources were not found";
	if (!accessor_member(code, "ggml_graph_n_nodes", &layout->graph_length) ||
	    !accessor_member(code, "ggml_graph_nodes", &layout->graph_nodes) ||
	    !accessor_first_read(code, "ggml_backend_name", 0, &layout->backend_name))
		return "a split's nodes and backend were not found";
	return NULL;
}

/* Its first two arguments must still be in their registers. */
static int add_entry(struct code *code, struct plan *plan, const char *name, enum site_role role,
		     u8 path)
{
	const struct symbol *function = image_find_function(code->image, name);
	struct point point;

	if (!function || !find_cheap_entry(code, function->address, &point))
		return fail(ENOTSUP, "%s has no start that can be probed", name);
	return plan_add_site(plan, code,
			     (struct site){ point.address, .role = role, .path = path });
}

static enum call_action mark_split(struct explorer *explorer, struct call *call)
{
	call->mark |= !strcmp(call->name, RUN_SPLIT);
	return strstr(call->name, "sched_compute_splits") ||
			       (!*call->name && call->arguments[0].term == TERM_ARGUMENT0) ?
		       CALL_FOLLOW :
		       CALL_SKIP;
}

/* The function that runs a split ends in a tail call, so its end is where the scheduler resumes. */
static int add_split_ends(struct code *code, struct plan *plan, u64 scheduler)
{
	struct explorer explorer = { .machine.code = code,
				     .call = mark_split,
				     .first_visit_only = true };
	u32 nr_sites = plan->nr_sites;
	int err = explore(&explorer, scheduler, NULL);

	for (size_t i = 0; !err && i < explorer.nr_nodes; i++) {
		const struct node *node = explorer.nodes[i];

		if (!is_counted_call(node))
			continue;
		node = next_probeable(node, PROBE_EMULATED) ?: node->successors[0];
		err = plan_add_site(
			plan, code,
			(struct site){ node->position.address, .role = SITE_SPLIT_END });
	}
	if (!err && (explorer.obstacle || plan->nr_sites == nr_sites))
		err = fail(ENOTSUP, "the scheduler's calls to " RUN_SPLIT " were not found");
	explorer_release(&explorer);
	return err;
}

static int add_graph_sites(struct code *code, struct plan *plan, u64 scheduler)
{
	struct function_exits found;
	int err =
		find_exits(code, scheduler, &found) ?:
			plan_add_site(plan, code, (struct site){ found.entry, .role = SITE_GRAPH });

	for (size_t i = 0; !err && i < found.count; i++)
		err = found.exits[i].is_tail_call ?
			      fail(ENOTSUP, "it ends in a tail call") :
			      plan_add_site(plan, code,
					    (struct site){ found.exits[i].address,
							   .role = SITE_GRAPH_END });
	return err ? fail(-err, RUN_GRAPH ": %s", error_text()) : 0;
}

static int derive_scheduler(struct code *code, struct plan *plan, u64 scheduler)
{
	int err = add_graph_sites(code, plan, scheduler);
	u32 nr_sites = plan->nr_sites;
	const char *obstacle;

	if (err)
		return err;
	obstacle = derive_layout(code, plan);
	if (!obstacle && (add_entry(code, plan, RUN_SPLIT, SITE_SPLIT, 0) ||
			  add_split_ends(code, plan, scheduler)))
		obstacle = error_text();
	if (obstacle) {
		plan->nr_sites = nr_sites;
		plan_note_missing(plan, "layers", obstacle);
	} else {
		plan->layout.parts = LAYOUT_GGML;
	}
	return 0;
}

static int ggml_derive(struct code *code, struct plan *plan)
{
	const struct symbol *scheduler = image_find_function(code->image, RUN_GRAPH);
	const char *soname = image_dynamic_string(code->image, DT_SONAME, 0);
	const char *abi = soname ? strstr(soname, ".so.") : NULL;
	int err = scheduler ? derive_scheduler(code, plan, scheduler->address) : 0;

	if (abi)
		snprintf(plan->version, sizeof(plan->version), "ABI %s", abi + strlen(".so."));
	if (!err && image_find_function(code->image, RUN_NODE))
		err = add_entry(code, plan, RUN_NODE, SITE_NODE, NODE_PLAIN);
	if (!err && image_find_function(code->image, RUN_FUSED))
		err = add_entry(code, plan, RUN_FUSED, SITE_NODE, NODE_FUSED);
	return err;
}

const struct runtime ggml_runtime = {
	.name = "ggml",
	.library_prefix = "libggml-base.so",
	.symbol_prefix = RUN_GRAPH,
	.derive = ggml_derive,
};

const struct runtime ggml_cpu_runtime = {
	.name = "ggml CPU",
	.library_prefix = "libggml-cpu",
	.symbol_prefix = RUN_NODE,
	.derive = ggml_derive,
};
