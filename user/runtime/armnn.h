/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of the Arm NN adapter. */
#ifndef NNSNOOP_RUNTIME_ARMNN_H
#define NNSNOOP_RUNTIME_ARMNN_H

#include "binary/code.h"
#include "runtime/runtime.h"

#define LOADED_NETWORK "_ZN5armnn13LoadedNetwork"

int armnn_derive_sites(struct code *code, struct plan *plan);
int armnn_derive_layout(struct code *code, struct plan *plan);

int armnn_add_layer(const struct plan *plan, const struct layer_record *record,
		    struct network *network, struct structure **structure);
int armnn_finish(const struct structure_end_record *record, struct network *network,
		 struct structure *structure);
bool armnn_map_steps(const struct structure *structure, const struct queue_set *queues,
		     const struct begin_detail *begin, struct execution *steps);
u32 armnn_queued_layer(const struct structure *structure, u32 queue, u32 index);
void armnn_release(struct structure *structure);

#endif
