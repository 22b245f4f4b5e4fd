// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/stats.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

static struct stats *stats_of(struct sink *sink)
{
	return container_of(sink, struct stats, sink);
}

static void timing_add(struct timing *timing, u64 ns)
{
	timing->min_ns = timing->count++ ? min(timing->min_ns, ns) : ns;
	timing->max_ns = max(timing->max_ns, ns);
	timing->total_ns += ns;
}

static int tally_add(struct tally *tally, const char *reason)
{
	const u32 last = ARRAY_SIZE(tally->reasons) - 1;
	u32 i = 0;

	while (i < min(tally->nr_reasons, last) && strcmp(tally->reasons[i].reason, reason) != 0)
		i++;
	if (i == tally->nr_reasons) {
		tally->reasons[i].reason = strdup(i == last ? "other reasons" : reason);
		if (!tally->reasons[i].reason)
			return fail_no_memory();
		tally->nr_reasons++;
	}
	tally->reasons[i].count++;
	tally->total++;
	return 0;
}

static void tally_clear(struct tally *tally)
{
	for (u32 i = 0; i < tally->nr_reasons; i++)
		free(tally->reasons[i].reason);
}

static int add_network(struct sink *sink, struct network *network)
{
	struct stats *stats = stats_of(sink);
	struct network_stats *entry;

	entry = calloc(1, sizeof(*entry) + network->nr_layers * sizeof(*entry->layers));
	if (!entry)
		return fail_no_memory();
	entry->network = network_get(network);
	*(stats->last ? &stats->last->next : &stats->first) = entry;
	stats->last = entry;
	return hashmap_put(&stats->networks, network->id, entry);
}

/* The pid may go to another process later. */
static int end_network(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	struct stats *stats = stats_of(sink);
	struct network_stats *entry = hashmap_remove(&stats->networks, network->id);
	const char *name = stats_process_name(stats, entry);

	if (!name)
		return 0;
	entry->process_name = strdup(name);
	return entry->process_name ? 0 : fail_no_memory();
}

static int add_inference(struct sink *sink, const struct inference *inference)
{
	struct network_stats *entry =
		hashmap_get(&stats_of(sink)->networks, inference->network->id);

	if (inference->unfinished)
		return tally_add(&entry->unfinished, inference->unfinished);
	timing_add(&entry->latency, inference->end_ns - inference->start_ns);
	for (u32 i = 0; i < inference->nr_executions; i++) {
		const struct execution *execution = &inference->executions[i];

		if (!execution->unfinished)
			timing_add(&entry->layers[execution->layer],
				   execution->end_ns - execution->start_ns);
	}
	return 0;
}

static int add_task(struct sink *sink, const struct task *task)
{
	struct hashmap *names = &stats_of(sink)->process_names;
	char *name;

	if (task->tid != task->pid || !task->name)
		return 0;
	free(hashmap_remove(names, task->pid));
	name = strdup(task->name);
	if (name && !hashmap_put(names, task->pid, name))
		return 0;
	free(name);
	return fail_no_memory();
}

static int add_loss(struct sink *sink, const struct loss *loss)
{
	struct stats *stats = stats_of(sink);

	stats->lost_records += loss->records;
	stats->lost_inferences += loss->inferences;
	return tally_add(&stats->losses, loss->reason ?: "no reason was recorded");
}

void stats_init(struct stats *stats)
{
	*stats = (struct stats){
		.sink.network = add_network,
		.sink.network_end = end_network,
		.sink.inference = add_inference,
		.sink.task = add_task,
		.sink.loss = add_loss,
	};
}

void stats_clear(struct stats *stats)
{
	for (struct network_stats *entry = stats->first, *next; entry; entry = next) {
		next = entry->next;
		network_put(entry->network);
		tally_clear(&entry->unfinished);
		free(entry->process_name);
		free(entry);
	}
	hashmap_clear(&stats->networks, NULL);
	hashmap_clear(&stats->process_names, free);
	tally_clear(&stats->losses);
	stats_init(stats);
}

const char *stats_process_name(const struct stats *stats, const struct network_stats *network)
{
	return network->process_name ?: hashmap_get(&stats->process_names, network->network->pid);
}
