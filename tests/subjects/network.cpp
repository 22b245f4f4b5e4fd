// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "network.h"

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

static std::vector<armnn::BackendId> backends()
{
	const char *names = getenv("NNSNOOP_BACKENDS");
	std::istringstream list(names ? names : "CpuRef");
	std::vector<armnn::BackendId> ids;

	for (std::string name; std::getline(list, name, ',');)
		ids.emplace_back(name);
	return ids;
}

Network::Network(armnn::IRuntime &runtime, const Blueprint &graph)
{
	auto optimized = armnn::Optimize(*graph.layers, backends(), runtime.GetDeviceSpec(),
					 optimizer_options(graph.debug, graph.import));
	std::string error;

	if (runtime.LoadNetwork(id, std::move(optimized), error,
				network_properties(graph.import)) != armnn::Status::Success)
		throw std::runtime_error(error);

	for (auto binding : graph.inputs) {
		auto info = runtime.GetInputTensorInfo(id, binding);
		char *data = buffers.emplace_back(info.GetNumBytes()).data();

		inputs.emplace_back(binding, input_tensor(info, data));
	}
	for (auto binding : graph.outputs) {
		auto info = runtime.GetOutputTensorInfo(id, binding);
		char *data = buffers.emplace_back(info.GetNumBytes()).data();

		outputs.emplace_back(binding, armnn::Tensor(info, data));
	}
}
