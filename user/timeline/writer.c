// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/writer.h"

#include <stdlib.h>

#include "timeline/stream.h"
#include "timeline/waits_label.h"
#include "util/error.h"
#include "util/hashmap.h"

struct declared_network {
	struct network *network;
	u64 guid;
	u32 nr_layers;
	struct {
		u64 guid;
		u64 workload; /* 0 until it is declared */
	} layers[];
};

struct timeline_writer {
	struct sink sink;
	struct hashmap networks; /* by id */
	size_t sweep_at;
	struct stream stream;
};

static struct timeline_writer *writer_of(struct sink *sink)
{
	return container_of(sink, struct timeline_writer, sink);
}

static void free_network(void *value)
{
	struct declared_network *declared = value;

	if (declared)
		network_put(declared->network);
	free(declared);
}

static bool free_if_abandoned(void *value, void *context)
{
	struct declared_network *declared = value;

	if (declared->network->references > 1)
		return false;
	free_network(declared);
	return true;
}

/* Not every network's end is observed, but one that its source has let go cannot run again. */
static void sweep_networks(struct timeline_writer *writer)
{
	if (writer->networks.count < writer->sweep_at)
		return;
	hashmap_remove_if(&writer->networks, free_if_abandoned, NULL);
	writer->sweep_at = 2 * writer->networks.count;
}

static void declare_workload(struct stream *stream, struct declared_network *declared, u32 index)
{
	u64 guid = stream_entity(stream);

	stream_type(stream, guid, WORD_WORKLOAD);
	/* Arm's decoder requires a backend of every workload. */
	stream_text(stream, guid, WORD_BACKEND_ID,
		    declared->network->layers[index].backend ?: "<Unknown>");
	stream_retain(stream, declared->layers[index].guid, guid, WORD_CHILD);
	declared->layers[index].workload = guid;
}

static int declare_layer(struct stream *stream, struct declared_network *declared, u32 index)
{
	const struct layer *layer = &declared->network->layers[index];
	u64 guid = stream_entity(stream);

	declared->layers[index].guid = guid;
	stream_text(stream, guid, WORD_NAME,
		    layer->name && *layer->name ? layer->name : "<Unnamed>");
	stream_type(stream, guid, WORD_LAYER);
	stream_retain(stream, declared->guid, guid, WORD_CHILD);
	for (u32 i = 0; i < layer->nr_producers; i++) {
		if (layer->producers[i] >= index)
			return fail(EINVAL, "layer %u of network %llu comes before its producer",
				    index, declared->network->id);
		stream_retain(stream, declared->layers[layer->producers[i]].guid, guid,
			      WORD_CONNECTION);
	}
	stream_text(stream, guid, WORD_OPERATOR, layer->op);
	stream_text(stream, guid, WORD_INPUTS, layer->inputs);
	stream_text(stream, guid, WORD_OUTPUTS, layer->outputs);
	if (!layer->is_binding)
		declare_workload(stream, declared, index);
	return stream->error;
}

static int declare_network(struct stream *stream, struct declared_network *declared)
{
	const struct network *network = declared->network;
	u64 guid = stream_entity(stream);
	int err = 0;

	declared->guid = guid;
	stream_type(stream, guid, WORD_NETWORK);
	stream_event(stream, guid, WORD_START_OF_LIFE, network->start_ns, network->tid);
	stream_number(stream, guid, WORD_PROCESS_ID, network->pid);
	stream_text(stream, guid, WORD_RUNTIME, network->runtime);
	stream_text(stream, guid, WORD_MISSING, network->missing);
	stream_text(stream, guid, WORD_SAMPLING, network->sampling);
	if (network->loaded_earlier)
		stream_number(stream, guid, WORD_LOADED_EARLIER, 1);
	for (u32 i = 0; i < declared->nr_layers && !err; i++)
		err = declare_layer(stream, declared, i);
	return err ?: stream->error;
}

static int write_network(struct sink *sink, struct network *network)
{
	struct timeline_writer *writer = writer_of(sink);
	struct declared_network *declared;
	int err;

	sweep_networks(writer);
	if (hashmap_get(&writer->networks, network->id))
		return fail(EINVAL, "network %llu was declared twice", network->id);
	declared = calloc(1, sizeof(*declared) + network->nr_layers * sizeof(*declared->layers));
	if (!declared)
		return fail_no_memory();
	declared->network = network_get(network);
	declared->nr_layers = network->nr_layers;
	err = declare_network(&writer->stream, declared);
	if (!err)
		err = hashmap_put(&writer->networks, network->id, declared);
	if (err)
		free_network(declared);
	return err ?: stream_end_record(&writer->stream);
}

static int fail_undeclared(const struct network *network)
{
	return fail(EINVAL, "network %llu was used before it was declared", network->id);
}

static int write_network_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	struct timeline_writer *writer = writer_of(sink);
	struct declared_network *declared = hashmap_remove(&writer->networks, network->id);

	if (!declared)
		return fail_undeclared(network);
	stream_event(&writer->stream, declared->guid, WORD_END_OF_LIFE, time_ns, tid);
	free_network(declared);
	return stream_end_record(&writer->stream);
}

static int declare_binding_workloads(struct stream *stream, struct declared_network *declared,
				     const struct inference *inference)
{
	for (u32 i = 0; i < inference->nr_executions; i++) {
		u32 layer = inference->executions[i].layer;

		if (layer >= declared->nr_layers)
			return fail(EINVAL, "network %llu has no layer %u", declared->network->id,
				    layer);
		if (!declared->layers[layer].workload)
			declare_workload(stream, declared, layer);
	}
	return 0;
}

static enum word end_class(bool unfinished)
{
	return unfinished ? WORD_UNFINISHED : WORD_END_OF_LIFE;
}

static void write_waits(struct stream *stream, u64 entity, const struct waits *waits)
{
	char text[WAITS_LABEL_SIZE];

	stream_text(stream, entity, WORD_WAITS, waits_label_format(text, waits));
}

static void write_execution(struct stream *stream, const struct execution *execution,
			    const struct waits *waits, u64 inference, u64 workload)
{
	u64 guid = stream_begin_execution(stream, inference, workload, execution->start_ns,
					  execution->tid);

	if (waits &&
	    (waits->runnable_ns || waits->blocked_ns || waits->migrations || waits->major_faults))
		write_waits(stream, guid, waits);
	stream_event(stream, guid, end_class(execution->unfinished), execution->end_ns,
		     execution->tid);
}

static int write_inference(struct sink *sink, const struct inference *inference)
{
	struct timeline_writer *writer = writer_of(sink);
	struct declared_network *declared = hashmap_get(&writer->networks, inference->network->id);
	struct stream *stream = &writer->stream;
	u64 guid;
	int err;

	if (!declared)
		return fail_undeclared(inference->network);
	err = declare_binding_workloads(stream, declared, inference);
	if (err)
		return err;
	guid = stream_entity(stream);
	stream_type(stream, guid, WORD_INFERENCE);
	stream_retain(stream, declared->guid, guid, WORD_EXECUTION_OF);
	stream_event(stream, guid, WORD_START_OF_LIFE, inference->start_ns, inference->tid);
	if (inference->batch)
		stream_number(stream, guid, WORD_BATCH, inference->batch);
	for (u32 i = 0; i < inference->nr_executions; i++) {
		const struct execution *execution = &inference->executions[i];

		write_execution(stream, execution, execution_waits(inference, i), guid,
				declared->layers[execution->layer].workload);
	}
	if (inference->waits)
		write_waits(stream, guid, inference->waits);
	stream_text(stream, guid, WORD_REASON, inference->unfinished);
	stream_event(stream, guid, end_class(inference->unfinished), inference->end_ns,
		     inference->tid);
	return stream_end_record(&writer->stream);
}

static int write_task(struct sink *sink, const struct task *task)
{
	struct stream *stream = &writer_of(sink)->stream;
	u64 guid;

	if (task->has_exited)
		return stream->error;
	guid = stream_entity(stream);
	stream_type(stream, guid, WORD_THREAD);
	stream_text(stream, guid, WORD_NAME, task->name);
	stream_number(stream, guid, WORD_PROCESS_ID, task->pid);
	stream_number(stream, guid, WORD_THREAD_ID, task->tid);
	return stream_end_record(stream);
}

static int write_loss(struct sink *sink, const struct loss *loss)
{
	struct stream *stream = &writer_of(sink)->stream;
	u64 guid = stream_entity(stream);

	stream_type(stream, guid, WORD_LOSS);
	stream_number(stream, guid, WORD_RECORDS, loss->records);
	stream_number(stream, guid, WORD_INFERENCES, loss->inferences);
	stream_text(stream, guid, WORD_REASON, loss->reason);
	stream_event(stream, guid, WORD_START_OF_LIFE, loss->start_ns, 0);
	stream_event(stream, guid, WORD_END_OF_LIFE, loss->end_ns, 0);
	return stream_end_record(stream);
}

static int flush_writer(struct sink *sink)
{
	return stream_flush(&writer_of(sink)->stream);
}

int timeline_writer_new(struct packet_output *output, u32 pid, const char *process_name,
			struct timeline_writer **result)
{
	struct timeline_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return fail_no_memory();
	writer->sink = (struct sink){
		.network = write_network,
		.network_end = write_network_end,
		.inference = write_inference,
		.task = write_task,
		.loss = write_loss,
		.flush = flush_writer,
	};
	stream_start(&writer->stream, output, pid, process_name);
	*result = writer;
	return 0;
}

struct sink *timeline_writer_sink(struct timeline_writer *writer)
{
	return &writer->sink;
}

void timeline_writer_continue_guids(struct timeline_writer *writer,
				    const struct timeline_writer *earlier)
{
	writer->stream.last_guid = earlier->stream.last_guid;
}

size_t timeline_writer_buffered(const struct timeline_writer *writer)
{
	return writer->stream.end - writer->stream.buffer;
}

void timeline_writer_free(struct timeline_writer *writer)
{
	if (writer)
		hashmap_clear(&writer->networks, free_network);
	free(writer);
}
