/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A graph loaded into a runtime, with buffers for its inputs and outputs. */
#ifndef NNSNOOP_TESTS_SUBJECTS_NETWORK_H
#define NNSNOOP_TESTS_SUBJECTS_NETWORK_H

#include "graphs.h"

/* Has Arm NN look for backends in NNSNOOP_BACKEND_PATH, if that is set. */
armnn::IRuntime::CreationOptions runtime_options();

struct Network {
	/* Uses the backends in NNSNOOP_BACKENDS (comma-separated), or else CpuRef. */
	Network(armnn::IRuntime &runtime, const Blueprint &graph);

	armnn::NetworkId id = 0;
	armnn::InputTensors inputs;
	armnn::OutputTensors outputs;

      private:
	std::vector<std::vector<char>> buffers;
};

#endif
