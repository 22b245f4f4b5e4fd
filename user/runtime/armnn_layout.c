// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Member offsets, from what Arm NN's own exported functions do with its objects. */
#include "runtime/armnn.h"

#include <string.h>

#include "binary/accessor.h"

#define LAYER	    "_ZNK5armnn5Layer"
#define INPUT_SLOT  "_ZNK5armnn9InputSlot"
#define TENSOR_SIZE "_ZNK5armnn10TensorInfo11GetNumBytesEv"

#define MAX_TENSOR_MEMBER 128

/* Values of armnn::DataType. Its first numbering had a per-axis type, which later ones drop. */
enum {
	FLOAT16,
	FLOAT32,
	QASYMM_U8,
	SIGNED32,
	NINTH_TYPE = 8
};

static const char *const first_data_types[] = {
	"Float16",  "Float32",	     "QAsymmU8", "Signed32", "Boolean",
	"QSymmS16", "QSymm8PerAxis", "QSymmS8",	 "QAsymmS8", "BFloat16",
};

static const char *const later_data_types[] = {
	"Float16",  "Float32", "QAsymmU8", "Signed32", "Boolean",
	"QSymmS16", "QSymmS8", "QAsymmS8", "BFloat16", "Signed64",
};

static struct load_chain chain_of(const struct member *member)
{
	struct load_chain chain = { .length = member->depth };

	_Static_assert(sizeof(chain.offsets) == sizeof(member->offsets), "chains hold any member");
	memcpy(chain.offsets, member->offsets, sizeof(chain.offsets));
	return chain;
}

static bool derive_operators(struct code *code, struct plan *plan)
{
	while (plan->nr_operators < MAX_OPERATORS &&
	       accessor_names(code, "_ZN5armnn21GetLayerTypeAsCString", plan->nr_operators,
			      plan->operators[plan->nr_operators], OPERATOR_NAME_SIZE) &&
	       strcmp(plan->operators[plan->nr_operators], "Unknown") != 0)
		plan->nr_operators++;
	return plan_find_operator(plan, "Input") >= 0 && plan_find_operator(plan, "Output") >= 0;
}

/* Older builds inline GetType(), but EnqueueInput() throws for any layer that is no input. */
static bool derive_layer_type(struct code *code, struct plan *plan)
{
	static const char enqueue[] = LOADED_NETWORK "12EnqueueInputERKNS_13BindableLayer";
	struct mock_object input = { .argument = 1, .nr_fields = 1 }, output = input;
	u32 *offset = &plan->layout.layer_type;

	if (accessor_member(code, LAYER "7GetTypeEv", offset))
		return true;
	if (!accessor_first_read(code, enqueue, 1, offset))
		return false;
	input.fields[0] = (struct field){ *offset, plan_find_operator(plan, "Input") };
	output.fields[0] = (struct field){ *offset, plan_find_operator(plan, "Output") };
	return accessor_can_return(code, enqueue, &input) &&
	       !accessor_can_return(code, enqueue, &output);
}

/* Returns what could not be found, or NULL. */
static const char *derive_graph(struct code *code, struct plan *plan)
{
	static const char sort[] = "_ZNK5armnn5Graph15TopologicalSortEv";
	struct object_layout *layout = &plan->layout;
	struct member graph, layer;

	if (!layout->paths[0].count)
		return "they cannot be checked against the workload queue";
	if (!accessor_passes(code, LOADED_NETWORK "20SendNetworkStructure", sort, &graph))
		return "SendNetworkStructure does not show where the graph is";
	if (!accessor_passes(code, sort, LAYER "13ResetPriorityEv", &layer) || layer.depth != 2 ||
	    layer.addend)
		return "Graph::TopologicalSort does not show where the layers are";
	if (!accessor_member(code, LAYER "7GetNameEv", &layout->layer_name))
		return "Layer::GetName is not a plain load";
	if (!derive_operators(code, plan) || !derive_layer_type(code, plan))
		return "a layer's type was not found";
	layout->graph = chain_of(&graph);
	layout->graph_layers = graph.addend + layer.offsets[0];
	layout->node_layer = layer.offsets[1];
	return NULL;
}

static bool derive_slots(struct code *code, struct object_layout *layout)
{
	return accessor_vector(code, LAYER "16GetNumInputSlotsEv", &layout->layer_inputs,
			       &layout->input_size) &&
	       accessor_vector(code, LAYER "17GetNumOutputSlotsEv", &layout->layer_outputs,
			       &layout->output_size) &&
	       accessor_member(code, INPUT_SLOT "13GetConnectionEv", &layout->input_connection);
}

/* GetNumBytes() of @tensor with one more member set; 0 if it cannot be worked out. */
static u32 bytes_with(struct code *code, struct mock_object tensor, u32 offset, u32 value)
{
	u64 bytes;

	tensor.fields[tensor.nr_fields++] = (struct field){ offset, value };
	return accessor_computes(code, TENSOR_SIZE, &tensor, &bytes) ? bytes : 0;
}

/* Finds the member that makes GetNumBytes() give @bytes when it is @value, and keeps it so. */
static bool find_tensor_member(struct code *code, struct mock_object *tensor, u32 value, u32 bytes,
			       u32 *offset)
{
	for (*offset = 0; *offset < MAX_TENSOR_MEMBER; *offset += 4) {
		if (bytes_with(code, *tensor, *offset, value) != bytes)
			continue;
		tensor->fields[tensor->nr_fields++] = (struct field){ *offset, value };
		return true;
	}
	return false;
}

/* An object of all ones is a Float32 tensor of one dimension, of size 1. */
static bool derive_tensor_members(struct code *code, struct plan *plan)
{
	const struct mock_object ones = { .all_ones = true };
	struct object_layout *layout = &plan->layout;
	struct mock_object tensor = ones;
	u32 ninth_size;

	if (!find_tensor_member(code, &tensor, 7, 7 * 4, &layout->tensor_dimensions) ||
	    !find_tensor_member(code, &tensor, QASYMM_U8, 7, &layout->tensor_type))
		return false;
	tensor.fields[tensor.nr_fields++] = (struct field){ layout->tensor_dimensions + 4, 5 };
	if (!find_tensor_member(code, &tensor, 2, 7 * 5, &layout->tensor_rank) ||
	    bytes_with(code, ones, layout->tensor_type, FLOAT16) != 2 ||
	    bytes_with(code, ones, layout->tensor_type, SIGNED32) != 4)
		return false;
	ninth_size = bytes_with(code, ones, layout->tensor_type, NINTH_TYPE);
	plan->data_types = ninth_size == 1 ? first_data_types : later_data_types;
	plan->nr_data_types = ARRAY_SIZE(first_data_types);
	return ninth_size == 1 || ninth_size == 2;
}

/* In later builds an input slot can override the shape of what feeds it. */
static bool derive_overrides(struct code *code, struct object_layout *layout)
{
	static const char is_overridden[] = INPUT_SLOT "22IsTensorInfoOverriddenEv";
	struct mock_object slot = { .nr_fields = 1 };
	struct member tensor;

	if (!image_find_function(code->image, is_overridden))
		return true;
	if (!accessor_member(code, is_overridden, &layout->input_is_overridden))
		return false;
	slot.fields[0] = (struct field){ layout->input_is_overridden, 1 };
	if (!accessor_returns_from(code, INPUT_SLOT "13GetTensorInfoEv", &slot, &tensor) ||
	    tensor.depth)
		return false;
	layout->input_override = tensor.addend;
	layout->parts |= LAYOUT_OVERRIDES;
	return true;
}

static bool derive_tensors(struct code *code, struct plan *plan)
{
	struct member tensor;

	if (!accessor_returns(code, "_ZNK5armnn10OutputSlot13GetTensorInfoEv", &tensor) ||
	    tensor.depth != 1)
		return false;
	plan->layout.output_handler = tensor.offsets[0];
	plan->layout.handler_tensor = tensor.addend;
	return derive_tensor_members(code, plan) && derive_overrides(code, &plan->layout);
}

static void set_part(struct plan *plan, enum layout_part part, bool is_known, const char *what)
{
	if (is_known)
		plan->layout.parts |= part;
	else
		plan_note_missing(plan, what, "their accessors were not understood");
}

int armnn_derive_layout(struct code *code, struct plan *plan)
{
	struct object_layout *layout = &plan->layout;
	const char *obstacle = derive_graph(code, plan);
	struct member guid;

	if (accessor_returns(code, LOADED_NETWORK "14GetNetworkGuidEv", &guid) && !guid.addend)
		layout->identity = chain_of(&guid);
	if (obstacle) {
		plan_note_missing(plan, "layers", obstacle);
		return 0;
	}
	layout->parts = LAYOUT_GRAPH;
	set_part(plan, LAYOUT_BACKEND,
		 accessor_pair(code, "_ZNK5armnn13LoadedNetwork18GetWorkloadFactory", 1,
			       layout->layer_name, &layout->layer_backend),
		 "backends");
	set_part(plan, LAYOUT_SLOTS, derive_slots(code, layout), "connections");
	set_part(plan, LAYOUT_TENSORS, (layout->parts & LAYOUT_SLOTS) && derive_tensors(code, plan),
		 "shapes");
	/* Needed only when some inputs are imported and others copied, and reported then. */
	if ((layout->parts & LAYOUT_TENSORS) &&
	    accessor_pair(code, "_ZNK5armnn22CopyMemGenericWorkload7ExecuteEv", 0,
			  MAX_MEMBER_OFFSET, &layout->copy_pairs))
		layout->parts |= LAYOUT_COPIES;
	return 0;
}
