/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Every use of Arm NN's API that differs between 20.08 (ABI 22) and 23.08 (ABI 33). */
#ifndef NNSNOOP_TESTS_SUBJECTS_COMPAT_H
#define NNSNOOP_TESTS_SUBJECTS_COMPAT_H

#include <armnn/ArmNN.hpp>

#if ARMNN_MAJOR_VERSION >= 33

/* Debug callbacks take this class by value, and ArmNN.hpp only declares it. */
#include <armnn/profiling/common/include/ProfilingGuid.hpp>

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

inline armnn::INetworkProperties network_properties(bool import)
{
	auto source = import ? armnn::MemorySource::Malloc : armnn::MemorySource::Undefined;

	return { false, source, source };
}

#else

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

inline armnn::INetworkProperties network_properties(bool import)
{
	return { import, import };
}

#endif

#endif
