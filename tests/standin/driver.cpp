// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints "step NAME TIME" from inside each workload, and "outcome WORD" after each inference. */
#include <cstdio>
#include <ctime>
#include <stdexcept>

#include "standin.h"

static Fault fault;

void standin_observe(const std::string &name)
{
	timespec now{};

	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("step %s %lld\n", name.c_str(), now.tv_sec * 1000000000LL + now.tv_nsec);
	if (name == "sum" && fault == Fault::caught)
		throw std::runtime_error("on purpose");
	if (name == "sum" && fault == Fault::unwinding)
		throw std::logic_error("on purpose");
}

static void run(void *network, bool imports_inputs, Fault wanted)
{
	fault = wanted;
	try {
		puts(standin_run(network, imports_inputs) ? "outcome ok" : "outcome failed");
	} catch (const std::logic_error &) {
		puts("outcome threw");
	}
}

/* With any argument, the list of layers is cyclic. */
int main(int argc, char **)
{
	void *network = standin_load();

	if (argc > 1) {
		standin_tangle(network);
		run(network, true, Fault::none);
		run(network, true, Fault::none);
		return 0;
	}
	run(network, false, Fault::none);
	run(network, true, Fault::none);
	run(network, false, Fault::caught);
	run(network, false, Fault::unwinding);
	run(network, false, Fault::none);
	standin_unload(network);
	return 0;
}
