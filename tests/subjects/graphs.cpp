// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "graphs.h"

#include <map>
#include <random>
#include <stdexcept>

using namespace armnn;
using Slot = IOutputSlot *;

static TensorInfo floats(const TensorShape &shape = { 1, 4, 4, 2 })
{
	return { shape, DataType::Float32 };
}

static Slot connect(IConnectableLayer *layer, const std::vector<Slot> &sources,
		    const TensorInfo &result)
{
	for (unsigned int i = 0; i < sources.size(); i++)
		sources[i]->Connect(layer->GetInputSlot(i));
	layer->GetOutputSlot(0).SetTensorInfo(result);
	return &layer->GetOutputSlot(0);
}

static std::string numbered(const std::string &name, size_t number)
{
	return number ? name + std::to_string(number) : name;
}

static Slot input(Blueprint &graph, const TensorInfo &info = floats())
{
	int id = graph.inputs.size();

	graph.inputs.push_back(id);
	return connect(graph.layers->AddInputLayer(id, numbered("input", id).c_str()), {}, info);
}

static void output(Blueprint &graph, Slot source)
{
	int id = graph.outputs.size();
	auto *layer = graph.layers->AddOutputLayer(id, numbered("output", id).c_str());

	graph.outputs.push_back(id);
	source->Connect(layer->GetInputSlot(0));
}

static Slot relu(Blueprint &graph, Slot source, const std::string &name)
{
	ActivationDescriptor descriptor;

	descriptor.m_Function = ActivationFunction::ReLu;
	return connect(graph.layers->AddActivationLayer(descriptor, name.c_str()), { source },
		       source->GetTensorInfo());
}

static Slot convolution(Blueprint &graph, Slot source, unsigned int channels,
			const std::string &name)
{
	TensorShape shape = source->GetTensorInfo().GetShape();
	TensorInfo kernel = floats({ channels, 3, 3, shape[3] });
	std::vector<float> weights(kernel.GetNumElements(), 0.01F);
	Convolution2dDescriptor descriptor;

	descriptor.m_StrideX = descriptor.m_StrideY = 1;
	descriptor.m_PadLeft = descriptor.m_PadRight = 1;
	descriptor.m_PadTop = descriptor.m_PadBottom = 1;
	descriptor.m_DataLayout = DataLayout::NHWC;
	return connect(
		add_convolution(*graph.layers, descriptor, kernel, weights.data(), name.c_str()),
		{ source }, floats({ 1, shape[1], shape[2], channels }));
}

static Slot pool(Blueprint &graph, Slot source, unsigned int size, const std::string &name)
{
	TensorShape shape = source->GetTensorInfo().GetShape();
	Pooling2dDescriptor descriptor;

	descriptor.m_PoolWidth = descriptor.m_PoolHeight = size;
	descriptor.m_StrideX = descriptor.m_StrideY = size;
	descriptor.m_DataLayout = DataLayout::NHWC;
	return connect(graph.layers->AddPooling2dLayer(descriptor, name.c_str()), { source },
		       floats({ 1, shape[1] / size, shape[2] / size, shape[3] }));
}

static Slot normalize(Blueprint &graph, Slot source, unsigned int size, const std::string &name)
{
	NormalizationDescriptor descriptor;

	descriptor.m_NormSize = size;
	descriptor.m_Alpha = descriptor.m_Beta = descriptor.m_K = 1;
	return connect(graph.layers->AddNormalizationLayer(descriptor, name.c_str()), { source },
		       source->GetTensorInfo());
}

static void build_conv(Blueprint &graph)
{
	Slot conv = convolution(graph, input(graph, floats({ 1, 8, 8, 3 })), 4, "conv2d");
	auto *abs = graph.layers->AddElementwiseUnaryLayer({ UnaryOperation::Abs }, "abs");

	output(graph, connect(abs, { conv }, conv->GetTensorInfo()));
}

/* A small image classifier: 32x32 RGB to ten classes. */
static void build_classifier(Blueprint &graph)
{
	Slot last = input(graph, floats({ 1, 32, 32, 3 }));
	TensorInfo classes = floats({ 1, 10 });

	for (unsigned int stage = 1; stage <= 3; stage++) {
		last = convolution(graph, last, 4U << stage, numbered("conv", stage));
		last = relu(graph, last, numbered("relu", stage));
		last = pool(graph, last, 2, numbered("pool", stage));
	}
	last = pool(graph, convolution(graph, last, 10, "logits"), 4, "global_pool");
	last = connect(graph.layers->AddReshapeLayer({ classes.GetShape() }, "flatten"), { last },
		       classes);
	output(graph, connect(graph.layers->AddSoftmaxLayer({}, "softmax"), { last }, classes));
}

static void build_chain(Blueprint &graph, size_t length, const TensorInfo &info = floats())
{
	Slot last = input(graph, info);

	for (size_t i = 1; i <= length; i++)
		last = relu(graph, last, numbered("relu", i));
	output(graph, last);
}

static void build_constants(Blueprint &graph)
{
	std::vector<float> values(floats().GetNumElements(), 1);
	Slot last = input(graph);

	for (size_t i = 1; i <= 2; i++) {
		auto *layer = graph.layers->AddConstantLayer(input_tensor(floats(), values.data()),
							     numbered("constant", i).c_str());

		last = connect(add_addition(*graph.layers, numbered("add", i).c_str()),
			       { last, connect(layer, {}, floats()) }, floats());
	}
	output(graph, last);
}

/* Three inputs, each with an output of its own. */
static void build_lanes(Blueprint &graph)
{
	for (size_t i = 0; i < 3; i++)
		output(graph, relu(graph, input(graph), numbered("lane", i)));
}

/* Neon normalizes only over an odd size, which leaves the middle layer to CpuRef. */
static void build_split(Blueprint &graph)
{
	Slot last = relu(graph, input(graph), "before");

	output(graph, pool(graph, normalize(graph, last, 2, "middle"), 2, "after"));
}

/* CpuRef loads an operation that does not exist, and throws when it has to run it. */
static void build_broken(Blueprint &graph)
{
	Slot first = relu(graph, input(graph), "before");
	auto *layer = graph.layers->AddElementwiseUnaryLayer({ UnaryOperation(99) }, "broken");

	output(graph, relu(graph, connect(layer, { first }, floats()), "after"));
}

static void build_typed(Blueprint &graph, const std::string &name)
{
	static const std::map<std::string, DataType> types = {
		{ "Float16", DataType::Float16 },   { "Float32", DataType::Float32 },
		{ "QAsymmU8", DataType::QAsymmU8 }, { "Signed32", DataType::Signed32 },
		{ "Boolean", DataType::Boolean },   { "QSymmS16", DataType::QSymmS16 },
		{ "QSymmS8", DataType::QSymmS8 },   { "QAsymmS8", DataType::QAsymmS8 },
		{ "BFloat16", DataType::BFloat16 },
	};

	output(graph, input(graph, { { 2, 5 }, types.at(name), 1, 0 }));
}

/* Branches, joins, and several inputs and outputs. Whatever nothing reads becomes an output. */
static void build_random(Blueprint &graph, unsigned int seed)
{
	std::mt19937 random(seed);
	std::vector<Slot> slots;

	for (size_t n = 2 + random() % 3; n; n--) {
		Slot source = input(graph);

		slots.push_back(relu(graph, source, numbered("stem", n)));
	}
	for (size_t n = 5 + random() % 25; n; n--) {
		Slot a = slots[random() % slots.size()];
		Slot b = slots[random() % slots.size()];
		std::string name = numbered("node", n);

		switch (random() % 4) {
		case 0:
			slots.push_back(relu(graph, a, name));
			break;
		case 1:
			slots.push_back(convolution(graph, a, 2, name));
			break;
		default:
			slots.push_back(connect(add_addition(*graph.layers, name.c_str()), { a, b },
						floats()));
		}
	}
	output(graph, slots.front());
	for (Slot slot : slots)
		if (!slot->GetNumConnections())
			output(graph, slot);
}

Blueprint make_graph(const std::string &kind, const std::string &argument)
{
	Blueprint graph;

	graph.debug = kind == "debug";
	graph.import = kind == "imported";
	if (graph.debug || graph.import)
		build_chain(graph, 3);
	else if (kind == "normalization")
		output(graph, normalize(graph, input(graph), 3, "normalization"));
	else if (kind == "conv")
		build_conv(graph);
	else if (kind == "classifier")
		build_classifier(graph);
	else if (kind == "constants")
		build_constants(graph);
	else if (kind == "lanes")
		build_lanes(graph);
	else if (kind == "split")
		build_split(graph);
	else if (kind == "broken")
		build_broken(graph);
	else if (kind == "typed")
		build_typed(graph, argument);
	else if (kind == "chain")
		build_chain(graph, std::stoul(argument));
	else if (kind == "wide")
		build_chain(graph, 8,
			    floats({ 1, static_cast<unsigned int>(std::stoul(argument)) }));
	else if (kind == "random")
		build_random(graph, std::stoul(argument));
	else if (kind == "named")
		output(graph, relu(graph, input(graph), argument));
	else if (kind == "quantized")
		output(graph,
		       relu(graph, input(graph, { { 2, 5 }, DataType::QAsymmU8, 1, 0 }), "relu"));
	else
		throw std::invalid_argument("no graph is called " + kind);
	return graph;
}
