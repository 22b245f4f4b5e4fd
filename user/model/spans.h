/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells traced functions from inferences and layers. */
#ifndef NNSNOOP_MODEL_SPANS_H
#define NNSNOOP_MODEL_SPANS_H

#include <string.h>

#include "model/model.h"

/* Whether @network's "inferences" are single calls of functions. */
static inline bool is_span_network(const struct network *network)
{
	return network->runtime && !strcmp(network->runtime, SPAN_RUNTIME);
}

static inline bool is_tail_call_layer(const struct layer *layer)
{
	return layer->op && !strcmp(layer->op, SPAN_TAIL_CALL);
}

#endif
