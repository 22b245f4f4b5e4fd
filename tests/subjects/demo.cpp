// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An ordinary Arm NN application: runs a built-in classifier, or the TFLite file it is given. */
#include <cstdio>
#include <stdexcept>

#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include "network.h"

static const int INFERENCES = 10;

static Blueprint parse_model(const char *path)
{
	auto parser = armnnTfLiteParser::ITfLiteParser::Create();
	Blueprint graph;

	graph.layers = parser->CreateNetworkFromBinaryFile(path);
	for (const auto &name : parser->GetSubgraphInputTensorNames(0))
		graph.inputs.push_back(parser->GetNetworkInputBindingInfo(0, name).first);
	for (const auto &name : parser->GetSubgraphOutputTensorNames(0))
		graph.outputs.push_back(parser->GetNetworkOutputBindingInfo(0, name).first);
	return graph;
}

int main(int argc, char **argv)
{
	try {
		auto runtime = armnn::IRuntime::Create(runtime_options());
		Network network(*runtime,
				argc > 1 ? parse_model(argv[1]) : make_graph("classifier"));

		for (int i = 0; i < INFERENCES; i++)
			if (runtime->EnqueueWorkload(network.id, network.inputs, network.outputs) !=
			    armnn::Status::Success)
				throw std::runtime_error("an inference failed");
	} catch (const std::exception &error) {
		fprintf(stderr, "demo: Arm NN cannot run %s: %s\n",
			argc > 1 ? argv[1] : "the classifier", error.what());
		return 1;
	}
	return 0;
}
