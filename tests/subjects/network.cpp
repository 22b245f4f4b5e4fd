// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "network.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

armnn::IRuntime::CreationOptions runtime_options()
{
	armnn::IRuntime::CreationOptions options;

	if (const char *path = getenv("NNSNOOP_BACKEND_PATH"))
		options.m_DynamicBackendsPath = path;
	return options;
}

static std::vector<armnn::BackendId> backends(const Blueprint &graph)
{
	/* Debug layers exist only on CpuRef, and would be wrapped in copies anywhere else. */
	const char *names = graph.debug ? nullptr : getenv("NNSNOOP_BACKENDS");
	std::istringstream list(names ? names : "CpuRef");
	std::vector<armnn::BackendId> ids;

	for (std::string name; std::getline(list, name, ',');)
		ids.emplace_back(name);
	return ids;
}

static armnn::NetworkId load(armnn::IRuntime &runtime, const Blueprint &graph, Mode mode)
{
	auto optimized = armnn::Optimize(*graph.layers, backends(graph), runtime.GetDeviceSpec(),
					 optimizer_options(graph.debug, graph.import));
	armnn::NetworkId id = 0;
	std::string error;

	if (runtime.LoadNetwork(id, std::move(optimized), error,
				network_properties(graph.import, mode)) != armnn::Status::Success)
		throw std::runtime_error(error);
	return id;
}

Network::Network(armnn::IRuntime &runtime, armnn::NetworkId id, Mode mode)
    : id(id), mode(mode), runtime(runtime), memory(working_memory(runtime, id, mode))
{
}

Network::Network(armnn::IRuntime &runtime, const Blueprint &graph, Mode mode)
    : Network(runtime, load(runtime, graph, mode), mode)
{
	for (auto binding : graph.inputs)
		add_input(binding);
	for (auto binding : graph.outputs)
		add_output(binding);
}

void Network::add_input(armnn::LayerBindingId binding)
{
	auto info = runtime.GetInputTensorInfo(id, binding);
	char *data = buffers.emplace_back(info.GetNumBytes()).data();

	inputs.emplace_back(binding, input_tensor(info, data));
}

void Network::add_output(armnn::LayerBindingId binding)
{
	auto info = runtime.GetOutputTensorInfo(id, binding);
	char *data = buffers.emplace_back(info.GetNumBytes()).data();

	outputs.emplace_back(binding, armnn::Tensor(info, data));
}

Network Network::share() const
{
	Network other(runtime, id, mode);

	for (const auto &input : inputs)
		other.add_input(input.first);
	for (const auto &output : outputs)
		other.add_output(output.first);
	return other;
}

armnn::Status Network::call()
{
	return call_network(runtime, id, memory, inputs, outputs, imported);
}

/* Arm NN imports all outputs or none, and ignores the buffers of those that a call then names. */
void Network::preimport(const std::string &input_digits, const std::string &output_digits)
{
	armnn::InputTensors all = std::move(inputs);

	all.insert(all.end(), imported_inputs.begin(), imported_inputs.end());
	inputs.clear();
	imported_inputs.clear();
	for (const auto &input : all)
		(input_digits.at(input.first) == '1' ? imported_inputs : inputs).push_back(input);

	imported = import_tensors(runtime, id, imported_inputs, outputs);
	if (imported.inputs.size() != imported_inputs.size() ||
	    imported.outputs.size() != outputs.size())
		throw std::runtime_error("the backend cannot import these tensors");

	auto &ids = imported.outputs;
	auto is_copied = [&](unsigned int output) { return output_digits.at(output) != '1'; };

	ids.erase(std::remove_if(ids.begin(), ids.end(), is_copied), ids.end());
}
