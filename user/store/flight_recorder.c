// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/flight_recorder.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

enum flight_kind {
	FLIGHT_NETWORK,
	FLIGHT_NETWORK_END,
	FLIGHT_INFERENCE,
	FLIGHT_TASK,
	FLIGHT_LOSS
};

struct flight_record {
	struct flight_record *next;
	size_t cost;
	enum flight_kind kind;
	struct network *network; /* a reference, or NULL */
	union {
		struct {
			u64 time_ns;
			u32 tid;
		} end;
		struct inference inference;
		struct task task;
		struct loss loss;
	};
	struct execution executions[]; /* and then any waits, and the record's text */
};

static struct flight_recorder *recorder_of(struct sink *sink)
{
	return container_of(sink, struct flight_recorder, sink);
}

static size_t heap_cost(void *block)
{
	return block ? malloc_usable_size(block) + sizeof(size_t) : 0;
}

static size_t network_cost(struct network *network)
{
	size_t cost = heap_cost(network) + heap_cost(network->layers) +
		      heap_cost(network->runtime) + heap_cost(network->missing) +
		      heap_cost(network->sampling);

	for (u32 i = 0; i < network->nr_layers; i++) {
		const struct layer *layer = &network->layers[i];

		cost += heap_cost(layer->name) + heap_cost(layer->op) + heap_cost(layer->backend) +
			heap_cost(layer->inputs) + heap_cost(layer->outputs) +
			heap_cost(layer->producers);
	}
	return cost;
}

/* Points *@text, if there is any, at the record's own copy. */
static struct flight_record *new_record(enum flight_kind kind, struct network *network,
					size_t array_size, const char **text)
{
	size_t text_size = text && *text ? strlen(*text) + 1 : 0;
	struct flight_record *record = malloc(sizeof(*record) + array_size + text_size);

	if (!record)
		return NULL;
	record->next = NULL;
	record->cost = heap_cost(record);
	record->kind = kind;
	record->network = network ? network_get(network) : NULL;
	if (text_size)
		*text = memcpy((char *)record->executions + array_size, *text, text_size);
	return record;
}

static void free_record(struct flight_record *record)
{
	network_put(record->network);
	free(record);
}

static int send_record(const struct flight_record *record, struct sink *sink)
{
	switch (record->kind) {
	case FLIGHT_NETWORK:
		return sink_call(sink, network, record->network);
	case FLIGHT_NETWORK_END:
		return sink_call(sink, network_end, record->network, record->end.time_ns,
				 record->end.tid);
	case FLIGHT_INFERENCE:
		return sink_call(sink, inference, &record->inference);
	case FLIGHT_TASK:
		return sink_call(sink, task, &record->task);
	default:
		return sink_call(sink, loss, &record->loss);
	}
}

static struct flight_record *take_oldest(struct flight_recorder *recorder)
{
	struct flight_record *record = recorder->oldest;

	recorder->oldest = record->next;
	recorder->size -= record->cost;
	recorder->nr_inferences -= record->kind == FLIGHT_INFERENCE;
	return record;
}

static int append(struct flight_recorder *recorder, struct flight_record *record)
{
	int err = 0;

	if (recorder->oldest)
		recorder->newest->next = record;
	else
		recorder->oldest = record;
	recorder->newest = record;
	recorder->size += record->cost;
	recorder->nr_inferences += record->kind == FLIGHT_INFERENCE;
	while (!err && recorder->oldest && recorder->size > recorder->capacity) {
		record = take_oldest(recorder);
		err = send_record(record, &recorder->before.sink);
		free_record(record);
	}
	return err;
}

static int keep_network(struct sink *sink, struct network *network)
{
	struct flight_record *record = new_record(FLIGHT_NETWORK, network, 0, NULL);

	if (!record)
		return fail_no_memory();
	return append(recorder_of(sink), record) ?:
		       sink_call(&recorder_of(sink)->now.sink, network, network);
}

/* From its end on, only we keep a network alive, and this is the last record that needs it. */
static int keep_network_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	struct flight_record *record = new_record(FLIGHT_NETWORK_END, network, 0, NULL);

	if (!record)
		return fail_no_memory();
	record->end.time_ns = time_ns;
	record->end.tid = tid;
	record->cost += network_cost(network);
	return append(recorder_of(sink), record) ?:
		       sink_call(&recorder_of(sink)->now.sink, network_end, network, time_ns, tid);
}

static int keep_loss(struct sink *sink, const struct loss *loss)
{
	struct loss copy = *loss;
	struct flight_record *record = new_record(FLIGHT_LOSS, NULL, 0, &copy.reason);

	if (!record)
		return fail_no_memory();
	record->loss = copy;
	return append(recorder_of(sink), record);
}

static int keep_inference(struct sink *sink, const struct inference *inference)
{
	struct flight_recorder *recorder = recorder_of(sink);
	struct inference copy = *inference;
	size_t waits_size = copy.waits ? (copy.nr_executions + 1UL) * sizeof(*copy.waits) : 0;
	size_t array_size = copy.nr_executions * sizeof(*copy.executions) + waits_size;
	struct flight_record *record =
		new_record(FLIGHT_INFERENCE, copy.network, array_size, &copy.unfinished);

	if (!record)
		return fail_no_memory();
	if (record->cost > recorder->capacity) {
		free_record(record);
		recorder->nr_oversized++;
		return keep_loss(sink, &(struct loss){ copy.start_ns, copy.end_ns, 0, 1,
						       "it did not fit; try a larger --ring" });
	}
	for (u32 i = 0; i < copy.nr_executions; i++)
		record->executions[i] = copy.executions[i];
	copy.executions = record->executions;
	if (copy.waits)
		copy.waits =
			memcpy(record->executions + copy.nr_executions, copy.waits, waits_size);
	record->inference = copy;
	return append(recorder, record);
}

static int append_task(struct flight_recorder *recorder, const struct task *task)
{
	struct task copy = *task;
	struct flight_record *record = new_record(FLIGHT_TASK, NULL, 0, &copy.name);

	if (!record)
		return fail_no_memory();
	record->task = copy;
	/* Likewise, an exit pays for the name that stays in the earlier state until then. */
	if (task->has_exited)
		record->cost *= 2;
	return append(recorder, record);
}

static int keep_task(struct sink *sink, const struct task *task)
{
	return append_task(recorder_of(sink), task) ?:
		       sink_call(&recorder_of(sink)->now.sink, task, task);
}

struct exit_sink {
	struct sink sink;
	struct flight_recorder *recorder;
};

static int keep_exit(struct sink *sink, const struct task *task)
{
	return append_task(container_of(sink, struct exit_sink, sink)->recorder, task);
}

static int sweep(struct sink *sink)
{
	struct exit_sink exits = { { .task = keep_exit }, recorder_of(sink) };

	return live_set_sweep(&exits.recorder->now, &exits.sink);
}

void flight_recorder_init(struct flight_recorder *recorder, u64 capacity)
{
	*recorder = (struct flight_recorder){
		.sink = { keep_network, keep_network_end, keep_inference, keep_task, keep_loss,
			  sweep },
		.capacity = capacity,
	};
	live_set_init(&recorder->before);
	live_set_init(&recorder->now);
}

int flight_recorder_replay(struct flight_recorder *recorder, struct sink *sink)
{
	int err = live_set_declare(&recorder->before, sink);

	for (const struct flight_record *at = recorder->oldest; at && !err; at = at->next)
		err = at->kind == FLIGHT_INFERENCE ?
			      live_set_send(&recorder->before, sink, &at->inference) :
			      send_record(at, sink);
	return err;
}

void flight_recorder_release(struct flight_recorder *recorder)
{
	while (recorder->oldest)
		free_record(take_oldest(recorder));
	live_set_release(&recorder->before);
	live_set_release(&recorder->now);
}
