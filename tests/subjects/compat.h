/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Every use of Arm NN's API that differs between 20.08 (ABI 22) and 23.08 (ABI 33). */
#ifndef NNSNOOP_TESTS_SUBJECTS_COMPAT_H
#define NNSNOOP_TESTS_SUBJECTS_COMPAT_H

#include <stdexcept>

#include <armnn/ArmNN.hpp>

/* How a network is loaded and called. */
enum class Mode {
	Sync,
	Async
};

/* Tensors that were imported ahead of a call. */
struct Imported {
	std::vector<unsigned int> inputs, outputs;
};

#if ARMNN_MAJOR_VERSION >= 33

/* Debug callbacks take this class by value, and ArmNN.hpp only declares it. */
#include <armnn/profiling/common/include/ProfilingGuid.hpp>
#include <armnn/IWorkingMemHandle.hpp>

using WorkingMemory = std::unique_ptr<armnn::experimental::IWorkingMemHandle>;

inline armnn::IConnectableLayer *add_convolution(armnn::INetwork &graph,
						 const armnn::Convolution2dDescriptor &descriptor,
						 armnn::TensorInfo info, const float *weights,
						 const char *name)
{
	info.SetConstant();
	auto *layer = graph.AddConvolution2dLayer(descriptor, name);
	auto *constant = graph.AddConstantLayer(armnn::ConstTensor(info, weights), "weights");

	constant->GetOutputSlot(0).SetTensorInfo(info);
	constant->GetOutputSlot(0).Connect(layer->GetInputSlot(1));
	return layer;
}

inline armnn::IConnectableLayer *add_addition(armnn::INetwork &graph, const char *name)
{
	return graph.AddElementwiseBinaryLayer({ armnn::BinaryOperation::Add }, name);
}

inline armnn::ConstTensor input_tensor(armnn::TensorInfo info, const void *data)
{
	info.SetConstant();
	return { info, data };
}

inline armnn::OptimizerOptionsOpaque optimizer_options(bool debug, bool import)
{
	armnn::OptimizerOptionsOpaque options;

	options.SetDebugEnabled(debug);
	options.SetImportEnabled(import);
	options.SetExportEnabled(import);
	return options;
}

inline armnn::INetworkProperties network_properties(bool import, Mode mode)
{
	auto source = import ? armnn::MemorySource::Malloc : armnn::MemorySource::Undefined;

	return { mode == Mode::Async, source, source };
}

inline WorkingMemory working_memory(armnn::IRuntime &runtime, armnn::NetworkId id, Mode mode)
{
	return mode == Mode::Async ? runtime.CreateWorkingMemHandle(id) : nullptr;
}

inline Imported import_tensors(armnn::IRuntime &runtime, armnn::NetworkId id,
			       const armnn::InputTensors &inputs,
			       const armnn::OutputTensors &outputs)
{
	return { runtime.ImportInputs(id, inputs, armnn::MemorySource::Malloc),
		 runtime.ImportOutputs(id, outputs, armnn::MemorySource::Malloc) };
}

inline armnn::Status call_network(armnn::IRuntime &runtime, armnn::NetworkId id,
				  const WorkingMemory &memory, const armnn::InputTensors &inputs,
				  const armnn::OutputTensors &outputs, const Imported &imported)
{
	if (memory)
		return runtime.Execute(*memory, inputs, outputs, imported.inputs, imported.outputs);
	return runtime.EnqueueWorkload(id, inputs, outputs, imported.inputs, imported.outputs);
}

#else

using WorkingMemory = std::nullptr_t;

inline armnn::IConnectableLayer *add_convolution(armnn::INetwork &graph,
						 const armnn::Convolution2dDescriptor &descriptor,
						 const armnn::TensorInfo &info,
						 const float *weights, const char *name)
{
	return graph.AddConvolution2dLayer(descriptor, armnn::ConstTensor(info, weights),
					   armnn::EmptyOptional(), name);
}

inline armnn::IConnectableLayer *add_addition(armnn::INetwork &graph, const char *name)
{
	return graph.AddAdditionLayer(name);
}

inline armnn::ConstTensor input_tensor(const armnn::TensorInfo &info, const void *data)
{
	return { info, data };
}

inline armnn::OptimizerOptions optimizer_options(bool debug, bool import)
{
	return { false, debug, false, import };
}

inline armnn::INetworkProperties network_properties(bool import, Mode mode)
{
	if (mode != Mode::Sync)
		throw std::invalid_argument("asynchronous execution needs Arm NN 23.08");
	return { import, import };
}

inline WorkingMemory working_memory(armnn::IRuntime &, armnn::NetworkId, Mode)
{
	return nullptr;
}

inline Imported import_tensors(armnn::IRuntime &, armnn::NetworkId, const armnn::InputTensors &,
			       const armnn::OutputTensors &)
{
	throw std::invalid_argument("pre-imported tensors need Arm NN 23.08");
}

inline armnn::Status call_network(armnn::IRuntime &runtime, armnn::NetworkId id,
				  const WorkingMemory &, const armnn::InputTensors &inputs,
				  const armnn::OutputTensors &outputs, const Imported &)
{
	return runtime.EnqueueWorkload(id, inputs, outputs);
}

#endif

#endif
