// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A runtime with the symbols that nnsnoop looks at and Arm NN's three loops, but members at offsets
 * that no release has. It is built many ways, to show that derivation is fitted to no one binary.
 */
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "standin.h"

/* Marks a function that Arm NN has in another source file than its callers. */
#ifdef __clang__
#define ELSEWHERE __attribute__((noinline, used))
#else
#define ELSEWHERE __attribute__((noipa, used))
#endif

/* With this hint the compiler rotates the loops: the exit test jumps forward. */
#ifdef ROTATED
#define IS_TIMED(timeline) __builtin_expect_with_probability(!!(timeline), 1, 0.4)
#else
#define IS_TIMED(timeline) (timeline)
#endif

namespace armnn
{

enum class LayerType {
	Addition,
	Output,
	Activation,
	Constant,
	Input,
	Softmax
};
enum class DataType {
	Float16,
	Float32,
	QAsymmU8,
	Signed32,
	Boolean,
	QSymmS16,
	QSymmS8,
	QAsymmS8,
	BFloat16
};

ELSEWHERE const char *GetLayerTypeAsCString(LayerType type)
{
	switch (type) {
	case LayerType::Addition:
		return "Addition";
	case LayerType::Output:
		return "Output";
	case LayerType::Activation:
		return "Activation";
	case LayerType::Constant:
		return "Constant";
	case LayerType::Input:
		return "Input";
	case LayerType::Softmax:
		return "Softmax";
	}
	return "Unknown";
}

struct TensorInfo {
	DataType type = DataType::QAsymmS8;
	float scale = 1;
	unsigned int rank = 3;
	unsigned int dimensions[6] = { 2, 3, 7 };

	ELSEWHERE unsigned int GetNumElements() const;
	ELSEWHERE unsigned int GetNumBytes() const;
};

unsigned int TensorInfo::GetNumElements() const
{
	unsigned int count = 1;

	for (unsigned int i = 0; i < rank; i++)
		count *= dimensions[i];
	return count;
}

unsigned int TensorInfo::GetNumBytes() const
{
	switch (type) {
	case DataType::Float32:
	case DataType::Signed32:
		return 4 * GetNumElements();
	case DataType::Float16:
	case DataType::QSymmS16:
	case DataType::BFloat16:
		return 2 * GetNumElements();
	default:
		return GetNumElements();
	}
}

struct OutputHandler {
	void *handle = this;
	char padding[40] = {};
	TensorInfo info;
};

struct OutputSlot {
	char padding[48] = {};
	OutputHandler *handler = nullptr;

	ELSEWHERE const TensorInfo &GetTensorInfo() const;
};

const TensorInfo &OutputSlot::GetTensorInfo() const
{
	return handler->info;
}

struct InputSlot {
	char padding[32];
	const OutputSlot *connection;

	ELSEWHERE const OutputSlot *GetConnection() const;
};

const OutputSlot *InputSlot::GetConnection() const
{
	return connection;
}

struct Layer {
	char padding[16] = {};
	std::string backend = "StandIn";
	std::vector<OutputSlot> outputs;
	mutable int priority = 0;
	LayerType type = LayerType::Input;
	std::vector<InputSlot> inputs;
	std::string name;
	OutputHandler handler;

	ELSEWHERE const char *GetName() const;
	ELSEWHERE unsigned int GetNumInputSlots() const;
	ELSEWHERE unsigned int GetNumOutputSlots() const;
	ELSEWHERE void ResetPriority() const;
};

struct BindableLayer : Layer {
};

const char *Layer::GetName() const
{
	return name.c_str();
}

unsigned int Layer::GetNumInputSlots() const
{
	return inputs.size();
}

unsigned int Layer::GetNumOutputSlots() const
{
	return outputs.size();
}

void Layer::ResetPriority() const
{
	priority = 0;
}

struct Graph {
	char padding[72] = {};
	std::list<BindableLayer *> layers;

	ELSEWHERE const Graph &TopologicalSort() const;
	Layer *add(const char *name, LayerType type, std::initializer_list<Layer *> producers);
};

const Graph &Graph::TopologicalSort() const
{
	for (const Layer *layer : layers)
		layer->ResetPriority();
	return *this;
}

Layer *Graph::add(const char *name, LayerType type, std::initializer_list<Layer *> producers)
{
	auto *layer = new BindableLayer;

	layer->name = name;
	layer->type = type;
	for (Layer *producer : producers)
		layer->inputs.push_back({ {}, producer->outputs.data() });
	if (type != LayerType::Output)
		layer->outputs.push_back({ {}, &layer->handler });
	layers.push_back(layer);
	return layer;
}

struct OptimizedNetwork {
	uint64_t guid = 7;
	char padding[24] = {};
	std::unique_ptr<Graph> graph = std::make_unique<Graph>();
};

struct IWorkload {
	virtual uint64_t GetGuid() const = 0;
	virtual ~IWorkload() = default;
	virtual void Configure() = 0;
	virtual void Execute() const = 0;
};

/* Several kinds, as in any real runtime, so that the compiler cannot guess the callee. */
template <int kind> struct Workload : IWorkload {
	const Layer *layer;

	explicit Workload(const Layer *owner) : layer(owner)
	{
	}
	uint64_t GetGuid() const override
	{
		return kind;
	}
	void Configure() override
	{
		standin_observe("allocate");
	}
	void Execute() const override
	{
		standin_observe(layer->name);
	}
};

namespace profiling
{

struct TimelineUtilityMethods {
	uint64_t last = 0;

	ELSEWHERE uint64_t RecordWorkloadInferenceAndStartOfLifeEvent(uint64_t workload,
								      uint64_t inference);
	ELSEWHERE void RecordEndOfLifeEvent(uint64_t execution);
};

uint64_t TimelineUtilityMethods::RecordWorkloadInferenceAndStartOfLifeEvent(uint64_t workload,
									    uint64_t inference)
{
	return last += workload + inference;
}

void TimelineUtilityMethods::RecordEndOfLifeEvent(uint64_t execution)
{
	last += execution;
}

} // namespace profiling

using Queue = std::vector<std::unique_ptr<IWorkload>>;

struct LoadedNetwork {
	Queue outputQueue;
	Queue memoryManagers;
	std::mutex mutex;
	Queue mainQueue;
	std::map<std::string, int> factories = { { "StandIn", 1 } };
	Queue inputQueue;
	std::unique_ptr<OptimizedNetwork> optimized = std::make_unique<OptimizedNetwork>();

	ELSEWHERE LoadedNetwork();
	ELSEWHERE ~LoadedNetwork();
	ELSEWHERE uint64_t GetNetworkGuid();
	ELSEWHERE void SendNetworkStructure();
	ELSEWHERE int GetWorkloadFactory(const Layer &layer) const;
	ELSEWHERE void EnqueueInput(const BindableLayer &layer);
	void AllocateWorkingMemory();
	ELSEWHERE bool Execute(std::unique_ptr<profiling::TimelineUtilityMethods> &timeline,
			       uint64_t inference);
};

LoadedNetwork::LoadedNetwork()
{
	Graph &graph = *optimized->graph;
	Layer *left = graph.add("left", LayerType::Input, {});
	Layer *right = graph.add("right", LayerType::Input, {});
	Layer *relu = graph.add("relu", LayerType::Activation, { left });
	Layer *sum = graph.add("sum", LayerType::Addition, { relu, right });
	Layer *softmax = graph.add("softmax", LayerType::Softmax, { sum });

	for (const Layer *layer : { relu, sum, softmax })
		mainQueue.emplace_back(new Workload<0>(layer));
	outputQueue.emplace_back(new Workload<1>(graph.add("out", LayerType::Output, { softmax })));
	memoryManagers.emplace_back(new Workload<2>(nullptr));
}

LoadedNetwork::~LoadedNetwork()
{
	for (const BindableLayer *layer : optimized->graph->layers)
		delete layer;
}

uint64_t LoadedNetwork::GetNetworkGuid()
{
	return optimized->guid;
}

void LoadedNetwork::SendNetworkStructure()
{
	for (const Layer *layer : optimized->graph->TopologicalSort().layers)
		standin_observe(layer->name);
}

int LoadedNetwork::GetWorkloadFactory(const Layer &layer) const
{
	auto found = factories.find(layer.backend);

	if (found == factories.end())
		throw std::invalid_argument(layer.name);
	return found->second;
}

void LoadedNetwork::EnqueueInput(const BindableLayer &layer)
{
	if (layer.type != LayerType::Input)
		throw std::invalid_argument("not an input");
	inputQueue.emplace_back(new Workload<3>(&layer));
}

/* Where this is inlined, Execute gains a loop of virtual calls that runs no workload. */
void LoadedNetwork::AllocateWorkingMemory()
{
	for (auto &manager : memoryManagers)
		manager->Configure();
}

bool LoadedNetwork::Execute(std::unique_ptr<profiling::TimelineUtilityMethods> &timeline,
			    uint64_t inference)
{
	uint64_t execution = 0;
	auto drain = [&](Queue &queue) {
		for (auto &workload : queue) {
			if (IS_TIMED(timeline))
				execution = timeline->RecordWorkloadInferenceAndStartOfLifeEvent(
					workload->GetGuid(), inference);
			workload->Execute();
			if (IS_TIMED(timeline))
				timeline->RecordEndOfLifeEvent(execution);
		}
	};

	try {
		std::lock_guard<std::mutex> lock(mutex);

		AllocateWorkingMemory();
		drain(inputQueue);
		drain(mainQueue);
		drain(outputQueue);
	} catch (const std::runtime_error &) {
		return false;
	}
	return true;
}

} // namespace armnn

void *standin_load()
{
	return new armnn::LoadedNetwork;
}

bool standin_run(void *handle, bool imports_inputs)
{
	auto *network = static_cast<armnn::LoadedNetwork *>(handle);
	std::unique_ptr<armnn::profiling::TimelineUtilityMethods> no_timeline;

	network->inputQueue.clear();
	if (!imports_inputs)
		for (const armnn::BindableLayer *layer : network->optimized->graph->layers)
			if (layer->type == armnn::LayerType::Input)
				network->EnqueueInput(*layer);
	return network->Execute(no_timeline, 1);
}

void standin_tangle(void *network)
{
	auto &layers = static_cast<armnn::LoadedNetwork *>(network)->optimized->graph->layers;

	std::prev(layers.end())._M_node->_M_next = layers.begin()._M_node;
}

void standin_unload(void *network)
{
	delete static_cast<armnn::LoadedNetwork *>(network);
}
