// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "support/transcript.h"

static FILE *out(struct sink *sink)
{
	return container_of(sink, struct transcript, sink)->out;
}

static const char *shown(const char *text)
{
	return text ?: "(none)";
}

static int note_network(struct sink *sink, struct network *network)
{
	fprintf(out(sink), "network %llu %u %u %llu %d %s|%s\n", network->id, network->pid,
		network->tid, network->start_ns, network->loaded_earlier, shown(network->runtime),
		shown(network->missing));
	for (u32 i = 0; i < network->nr_layers; i++) {
		const struct layer *layer = &network->layers[i];

		fprintf(out(sink), " layer %s|%s|%s|%s|%s|%d", shown(layer->name), shown(layer->op),
			shown(layer->backend), shown(layer->inputs), shown(layer->outputs),
			layer->is_binding);
		for (u32 j = 0; j < layer->nr_producers; j++)
			fprintf(out(sink), " %u", layer->producers[j]);
		fputc('\n', out(sink));
	}
	return 0;
}

static int note_network_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	fprintf(out(sink), "end %llu %llu %u\n", network->id, time_ns, tid);
	return 0;
}

static int note_inference(struct sink *sink, const struct inference *inference)
{
	fprintf(out(sink), "inference %llu %llu %llu %u %s\n", inference->network->id,
		inference->start_ns, inference->end_ns, inference->tid,
		shown(inference->unfinished));
	if (inference->batch)
		fprintf(out(sink), " batch %u\n", inference->batch);
	for (u32 i = 0; i < inference->nr_executions; i++) {
		const struct execution *execution = &inference->executions[i];

		fprintf(out(sink), " execution %u %llu %llu %u %d\n", execution->layer,
			execution->start_ns, execution->end_ns, execution->tid,
			execution->unfinished);
	}
	return 0;
}

static int note_task(struct sink *sink, const struct task *task)
{
	fprintf(out(sink), "task %u %u %s\n", task->pid, task->tid, shown(task->name));
	return 0;
}

static int note_loss(struct sink *sink, const struct loss *loss)
{
	fprintf(out(sink), "loss %llu %llu %llu %llu %s\n", loss->start_ns, loss->end_ns,
		loss->records, loss->inferences, shown(loss->reason));
	return 0;
}

void transcript_start(struct transcript *transcript)
{
	transcript->sink = (struct sink){ note_network, note_network_end, note_inference, note_task,
					  note_loss };
	transcript->out = open_memstream(&transcript->text, &transcript->size);
}

char *transcript_finish(struct transcript *transcript)
{
	fclose(transcript->out);
	return transcript->text;
}
