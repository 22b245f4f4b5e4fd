/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A graph loaded into a runtime, with buffers for its inputs and outputs. */
#ifndef NNSNOOP_TESTS_SUBJECTS_NETWORK_H
#define NNSNOOP_TESTS_SUBJECTS_NETWORK_H

#include "graphs.h"

/* Has Arm NN look for backends in NNSNOOP_BACKEND_PATH, if that is set. */
armnn::IRuntime::CreationOptions runtime_options();

struct Network {
	/* Uses the backends in NNSNOOP_BACKENDS (comma-separated), or else CpuRef. */
	Network(armnn::IRuntime &runtime, const Blueprint &graph, Mode mode = Mode::Sync);

	/* The same loaded network, with buffers and working memory for one more caller. */
	Network share() const;
	armnn::Status call();
	/* Until the next use of this, calls take as imported the tensors whose digit is 1. */
	void preimport(const std::string &input_digits, const std::string &output_digits);

	armnn::NetworkId id = 0;
	Mode mode;
	armnn::InputTensors inputs;
	armnn::OutputTensors outputs;

      private:
	Network(armnn::IRuntime &runtime, armnn::NetworkId id, Mode mode);
	void add_input(armnn::LayerBindingId binding);
	void add_output(armnn::LayerBindingId binding);

	armnn::IRuntime &runtime;
	std::vector<std::vector<char>> buffers;
	WorkingMemory memory;
	Imported imported;
	armnn::InputTensors imported_inputs;
};

#endif
