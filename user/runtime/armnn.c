// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "runtime/armnn.h"

#include <elf.h>
#include <stdio.h>

#include "util/text.h"

#define SONAME_PREFIX "libarmnn.so."

static int armnn_derive(struct code *code, struct plan *plan)
{
	const char *soname = image_dynamic_string(code->image, DT_SONAME, 0);

	if (soname && starts_with(soname, SONAME_PREFIX))
		snprintf(plan->version, sizeof(plan->version), "ABI %s",
			 soname + sizeof(SONAME_PREFIX) - 1);
	return armnn_derive_sites(code, plan) ?: armnn_derive_layout(code, plan);
}

const struct runtime armnn_runtime = {
	.name = "Arm NN",
	.library_prefix = "libarmnn.so",
	.symbol_prefix = LOADED_NETWORK,
	.derive = armnn_derive,
	.add_layer = armnn_add_layer,
	.finish = armnn_finish,
	.map_steps = armnn_map_steps,
	.queued_layer = armnn_queued_layer,
	.release = armnn_release,
};
