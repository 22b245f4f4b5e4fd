/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Seeded streams of the model's records. */
#ifndef NNSNOOP_TESTS_UNIT_SUPPORT_SAMPLE_H
#define NNSNOOP_TESTS_UNIT_SUPPORT_SAMPLE_H

#include "model/model.h"

/* A number below @bound. */
u32 sample_random(u64 *seed, u32 bound);
/* Appends a CpuRef layer that the previous one feeds. */
struct layer *sample_layer(struct network *network, const char *name, const char *op);
/* Sends @sink a few networks, with records of every kind. */
void sample_stream(struct sink *sink, u64 seed);

#endif
