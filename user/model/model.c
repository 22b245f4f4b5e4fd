// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "model/model.h"

#include <stdlib.h>

#include "util/array.h"

struct network *network_new(u64 id)
{
	struct network *network = calloc(1, sizeof(*network));

	if (network) {
		network->id = id;
		network->references = 1;
	}
	return network;
}

struct network *network_get(struct network *network)
{
	network->references++;
	return network;
}

void network_put(struct network *network)
{
	if (!network || --network->references)
		return;
	network_clear_layers(network);
	free(network->runtime);
	free(network->missing);
	free(network->sampling);
	free(network);
}

struct layer *network_add_layer(struct network *network)
{
	if (array_reserve(network->layers, network->layer_capacity, network->nr_layers + 1UL))
		return NULL;
	return &network->layers[network->nr_layers++];
}

void network_clear_layers(struct network *network)
{
	for (u32 i = 0; i < network->nr_layers; i++) {
		struct layer *layer = &network->layers[i];

		free(layer->name);
		free(layer->op);
		free(layer->backend);
		free(layer->inputs);
		free(layer->outputs);
		free(layer->producers);
	}
	free(network->layers);
	network->layers = NULL;
	network->nr_layers = 0;
	network->layer_capacity = 0;
}
