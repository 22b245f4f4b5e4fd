// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An ordinary Arm NN application: runs a built-in classifier, or the TFLite file it is given. */
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <unistd.h>

#include <armnnTfLiteParser/ITfLiteParser.hpp>

#include "network.h"

static const char USAGE[] = "usage: demo [-n INFERENCES] [MODEL.tflite]\n";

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
	long inferences = 10;

	for (int option; (option = getopt(argc, argv, ":n:")) != -1;) {
		if (option != 'n' || (inferences = strtol(optarg, nullptr, 10)) < 1) {
			fputs(USAGE, stderr);
			return 2;
		}
	}
	const char *model = argv[optind];

	try {
		auto runtime = armnn::IRuntime::Create(runtime_options());
		Network network(*runtime, model ? parse_model(model) : make_graph("classifier"));

		for (long i = 0; i < inferences; i++)
			if (runtime->EnqueueWorkload(network.id, network.inputs, network.outputs) !=
			    armnn::Status::Success)
				throw std::runtime_error("an inference failed");
	} catch (const std::exception &error) {
		fprintf(stderr, "demo: Arm NN cannot run %s: %s\n",
			model ? model : "the classifier", error.what());
		return 1;
	}
	return 0;
}
