// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A network is declared once its structure is whole, or known to be beyond reach. */
#include "capture/decoder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/text.h"

static u64 address_hash(const struct traced_network *traced)
{
	return traced->key ^ traced->process->serial * 0x9e3779b97f4a7c15ULL;
}

void traced_network_free(void *value)
{
	struct traced_network *traced = value;

	if (traced->structure)
		traced->plan->runtime->release(traced->structure);
	network_put(traced->network);
	free(traced);
}

/* The caller takes it out of decoder->networks. */
void networks_forget(struct decoder *decoder, struct traced_network *traced)
{
	if (hashmap_get(&decoder->networks_by_key, address_hash(traced)) == traced)
		hashmap_remove(&decoder->networks_by_key, address_hash(traced));
	traced_network_free(traced);
}

int networks_end(struct decoder *decoder, struct traced_network *traced, u64 time, u32 tid)
{
	if (!traced->declaration)
		return 0;
	return sink_call(decoder->sink, network_end, traced->network,
			 max(time, traced->network->start_ns), tid);
}

static int retire(struct decoder *decoder, struct traced_network *traced, u64 time, u32 tid)
{
	int err = networks_end(decoder, traced, time, tid);

	networks_forget(decoder, hashmap_remove(&decoder->networks, traced->network->id));
	return err;
}

/* A network whose address another has taken is gone, even if we did not see it go. */
static int claim_address(struct decoder *decoder, struct traced_network *traced)
{
	struct traced_network *old = hashmap_get(&decoder->networks_by_key, address_hash(traced));
	int err = 0;

	if (old && old->key == traced->key && old->process == traced->process)
		err = retire(decoder, old, traced->network->start_ns, traced->network->tid);
	return err ?: hashmap_put(&decoder->networks_by_key, address_hash(traced), traced);
}

struct traced_network *networks_track(struct decoder *decoder, const struct traced_thread *thread,
				      u64 id, u64 start_ns)
{
	struct traced_network *traced = malloc(sizeof(*traced));
	struct network *network = network_new(id);

	if (!traced || !network || hashmap_put(&decoder->networks, id, traced)) {
		network_put(network);
		free(traced);
		error_set("out of memory");
		return NULL;
	}
	*traced = (struct traced_network){ network, .process = thread->process };
	network->pid = thread->process->pid;
	network->tid = thread->tid;
	network->start_ns = start_ns;
	return traced;
}

static int add_network(struct decoder *decoder, const struct traced_thread *thread,
		       const struct network_record *record)
{
	const struct plan *plan = decoder->plans[record->library % MAX_LIBRARIES];
	struct traced_network *traced;
	struct network *network;

	/* Its library has been let go since, and another may have its number. */
	if (!plan || !plan->runtime->add_layer)
		return 0;
	traced = networks_track(decoder, thread, record->header.network, record->start_time);
	if (!traced)
		return -ENOMEM;
	traced->plan = plan;
	traced->key = record->key;
	traced->identity = record->identity;
	network = traced->network;
	network->loaded_earlier = !record->load_observed;
	network->runtime = text_format("%s%s%s", plan->runtime->name, *plan->version ? " " : "",
				       plan->version);
	return network->runtime ? claim_address(decoder, traced) : -ENOMEM;
}

int networks_declare(struct decoder *decoder, struct traced_network *traced,
		     const char *why_no_layers)
{
	struct network *network = traced->network;
	char missing[sizeof(traced->plan->missing)];

	memcpy(missing, traced->plan->missing, sizeof(missing));
	if (why_no_layers) {
		note_missing(missing, sizeof(missing), "layers", why_no_layers);
		network_clear_layers(network);
	}
	if (decoder->omits_steps)
		note_missing(missing, sizeof(missing), "layer times",
			     "recorded with --level inference");
	if (decoder->sampling && traced->is_known_by_steps)
		note_missing(missing, sizeof(missing),
			     "its inferences outside the sampling windows",
			     "they are in the network without layers");
	if (decoder->sampling && !(network->sampling = text_format("%s", decoder->sampling)))
		return -ENOMEM;
	if (*missing && !(network->missing = text_format("%s", missing)))
		return -ENOMEM;
	traced->declaration = ++decoder->nr_declarations;
	decoder->totals.networks++;
	return sink_call(decoder->sink, network, network);
}

static int add_layer(struct decoder *decoder, struct traced_network *traced,
		     const struct layer_record *record)
{
	size_t slots = (record->nr_inputs + record->nr_outputs) * sizeof(struct slot_record);
	int err;

	if (record->header.size != sizeof(*record) + slots + record->name_size)
		return fail(EBADMSG, "a layer record has the wrong size");
	/* Two threads can both send a layer. */
	if (record->index != traced->network->nr_layers)
		return 0;
	err = traced->plan->runtime->add_layer(traced->plan, record, traced->network,
					       &traced->structure);
	return err == -EINVAL ? networks_declare(decoder, traced, error_text()) : err;
}

static int end_structure(struct decoder *decoder, struct traced_network *traced,
			 const struct structure_end_record *record)
{
	if (record->status == STRUCTURE_NO_LAYOUT)
		return networks_declare(decoder, traced, NULL);
	if (record->status == STRUCTURE_TOO_LARGE)
		return networks_declare(decoder, traced,
					"there are over 100000, or one has over 512 tensors");
	if (record->status != STRUCTURE_WHOLE || !traced->structure ||
	    record->nr_layers != traced->network->nr_layers)
		return networks_declare(decoder, traced,
					"the graph could not be read from the process");
	if (traced->plan->runtime->finish(record, traced->network, traced->structure))
		return networks_declare(decoder, traced, error_text());
	return networks_declare(decoder, traced, NULL);
}

int networks_add_record(struct decoder *decoder, const struct traced_thread *thread,
			const struct record_header *header)
{
	struct traced_network *traced = hashmap_get(&decoder->networks, header->network);
	bool is_open = traced && !traced->declaration;
	const void *record = header;

	if (header->kind == RECORD_NETWORK && header->size == sizeof(struct network_record))
		return traced ? 0 : add_network(decoder, thread, record);
	if (header->kind == RECORD_LAYER && header->size >= sizeof(struct layer_record))
		return is_open ? add_layer(decoder, traced, record) : 0;
	if (header->kind == RECORD_STRUCTURE_END &&
	    header->size == sizeof(struct structure_end_record))
		return is_open ? end_structure(decoder, traced, record) : 0;
	if (header->kind == RECORD_NETWORK_END)
		return traced ? retire(decoder, traced, header->time, thread->tid) : 0;
	return fail(EBADMSG, "a record from the kernel is of an unknown kind or size");
}

/* BPF's serials are 32 bits wide, and a process's is never 0, so these ids are apart from them. */
int networks_for_function(struct decoder *decoder, const struct traced_thread *thread,
			  const struct function *function, u64 time, struct network **result)
{
	u64 id = (u64)thread->process->serial << 32 |
		 (function ? function - decoder->functions->functions + 1 : 0);
	struct traced_network *traced = hashmap_get(&decoder->networks, id);
	int err;

	if (traced) {
		*result = traced->network;
		return 0;
	}
	traced = networks_track(decoder, thread, id, time);
	if (!traced)
		return -ENOMEM;
	*result = traced->network;
	err = functions_describe(decoder->functions, function, *result);
	traced->declaration = err ? 0 : ++decoder->nr_declarations;
	decoder->totals.networks += !!function;
	return err ?: sink_call(decoder->sink, network, *result);
}

/* The top bit of the low half keeps these ids apart from those of functions. */
struct traced_network *networks_find_by_structure(const struct decoder *decoder,
						  const struct traced_process *process, u64 hash,
						  u64 *id)
{
	for (u32 guess = hash >> 32;; guess++) {
		struct traced_network *traced;

		*id = (u64)process->serial << 32 | 1U << 31 | guess;
		traced = hashmap_get(&decoder->networks, *id);
		if (!traced || traced->identity == hash)
			return traced;
	}
}
