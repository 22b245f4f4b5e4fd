/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the stand-in runtime offers its driver. */
#ifndef NNSNOOP_TESTS_STANDIN_STANDIN_H
#define NNSNOOP_TESTS_STANDIN_STANDIN_H

#include <string>

enum class Fault {
	none,
	caught,
	unwinding
};

/* Each workload calls this with its layer's name, and "allocate" comes before the first. */
void standin_observe(const std::string &name);

void *standin_load();
bool standin_run(void *handle, bool imports_inputs);
/* Makes the list of layers endless. Later runs must import their inputs, and it cannot be unloaded.
 */
void standin_tangle(void *network);
void standin_unload(void *network);

#endif
