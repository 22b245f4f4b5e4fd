// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "top/tally.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/match.h"
#include "model/spans.h"
#include "util/error.h"

/* Networks that are kept after their end, to be shown once more. */
#define MAX_ENDED 256

struct process_name {
	u32 pid;
	u64 gone_ns; /* when the process was first found missing */
	char text[COMM_SIZE + 1];
};

static struct tally *tally_of(struct sink *sink)
{
	return container_of(sink, struct tally, sink);
}

static void free_network(void *value)
{
	struct network_tally *entry = value;

	timing_clear(&entry->current);
	network_put(entry->network);
	free(entry);
}

static int on_task(struct sink *sink, const struct task *task)
{
	struct tally *tally = tally_of(sink);
	struct process_name *name = hashmap_get(&tally->names, task->pid);

	if (task->tid != task->pid || !task->name)
		return 0;
	if (!name) {
		name = malloc(sizeof(*name));
		if (!name || hashmap_put(&tally->names, task->pid, name)) {
			free(name);
			return fail_no_memory();
		}
	}
	*name = (struct process_name){ task->pid };
	snprintf(name->text, sizeof(name->text), "%s", task->name);
	return 0;
}

static int on_network(struct sink *sink, struct network *network)
{
	struct tally *tally = tally_of(sink);
	const struct process_name *name = hashmap_get(&tally->names, network->pid);
	struct network_tally *entry;

	if (is_span_network(network))
		return 0;
	entry = calloc(1, sizeof(*entry) + network->nr_layers * sizeof(entry->layers[0]));
	if (!entry || hashmap_put(&tally->networks, network->id, entry)) {
		free(entry);
		return fail_no_memory();
	}
	entry->network = network_get(network);
	entry->fingerprint = (u32)(network_fingerprint(network) >> 32);
	snprintf(entry->comm, sizeof(entry->comm), "%s", name ? name->text : "unknown");
	if (!tally->metrics)
		return 0;
	entry->series = metrics_network(tally->metrics, entry->comm, entry->fingerprint);
	return entry->series ? 0 : fail_no_memory();
}

static int on_network_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	struct tally *tally = tally_of(sink);
	struct network_tally *entry = hashmap_get(&tally->networks, network->id);

	if (!entry)
		return 0;
	entry->has_ended = true;
	if (entry->current.count && tally->nr_ended++ < MAX_ENDED)
		return 0;
	tally->nr_dropped += !!entry->current.count;
	free_network(hashmap_remove(&tally->networks, network->id));
	return 0;
}

static int add_execution(struct tally *tally, struct network_tally *entry,
			 const struct execution *execution, u64 own_ns)
{
	u64 ns = execution->end_ns - execution->start_ns;
	struct layer_tally *layer;

	if (execution->unfinished || execution->layer >= entry->network->nr_layers)
		return 0;
	layer = &entry->layers[execution->layer];
	layer->current.executions++;
	layer->current.total_ns += ns;
	layer->current.own_ns += own_ns;
	if (!entry->series)
		return 0;
	if (!layer->series)
		layer->series = metrics_operator(tally->metrics, entry->series,
						 &entry->network->layers[execution->layer]);
	if (!layer->series)
		return fail_no_memory();
	layer->series->executions++;
	layer->series->total_ns += own_ns;
	return 0;
}

static int on_inference(struct sink *sink, const struct inference *inference)
{
	struct tally *tally = tally_of(sink);
	struct network_tally *entry = hashmap_get(&tally->networks, inference->network->id);
	int err;

	if (entry && entry->series)
		metrics_count(entry->series, inference);
	if (!entry || inference->unfinished)
		return 0;
	err = timing_add(&entry->current, inference->end_ns - inference->start_ns);
	if (err || is_sampled_out(inference))
		return err;
	entry->covered++;
	entry->covered_ns += inference->end_ns - inference->start_ns;
	err = overlap_measure(&tally->overlap, inference);
	for (u32 i = 0; !err && i < inference->nr_executions; i++)
		err = add_execution(tally, entry, &inference->executions[i],
				    tally->overlap.own_ns[i]);
	return err;
}

void tally_init(struct tally *tally, struct metrics *metrics)
{
	*tally = (struct tally){
		.sink = { .network = on_network,
			  .network_end = on_network_end,
			  .inference = on_inference,
			  .task = on_task },
		.metrics = metrics,
	};
}

static void close_network(struct network_tally *entry, u64 length_ns)
{
	entry->count = entry->current.count;
	entry->total += entry->count;
	entry->rate = (double)entry->count * NSEC_PER_SEC / (double)max(length_ns, 1);
	entry->busy_ns = entry->current.total_ns;
	entry->p50_ns = entry->count ? timing_percentile(&entry->current, 50) : 0;
	entry->p99_ns = entry->count ? timing_percentile(&entry->current, 99) : 0;
	memmove(entry->history, entry->history + 1, sizeof(entry->history) - sizeof(u64));
	entry->history[HISTORY_LENGTH - 1] = entry->p50_ns;
	entry->is_spent = entry->has_ended;
	timing_clear(&entry->current);
}

static void close_layers(struct network_tally *entry, u64 now)
{
	if (!entry->covered)
		return;
	entry->layers_count = entry->covered;
	entry->layers_busy_ns = entry->covered_ns;
	entry->layers_closed_ns = now;
	entry->covered = 0;
	entry->covered_ns = 0;
	for (u32 i = 0; i < entry->network->nr_layers; i++) {
		entry->layers[i].shown = entry->layers[i].current;
		entry->layers[i].current = (struct layer_time){ 0 };
	}
}

static bool drop_spent(void *value, void *context)
{
	if (!((struct network_tally *)value)->is_spent)
		return false;
	free_network(value);
	return true;
}

/* A main thread that never ran an inference has no exit record. Others' may be on their way. */
static bool drop_name(void *value, void *now_ns)
{
	struct process_name *name = value;
	u64 now = *(u64 *)now_ns;

	if (!name->gone_ns && kill((pid_t)name->pid, 0) && errno == ESRCH)
		name->gone_ns = now;
	if (!name->gone_ns || now - name->gone_ns < 2 * NSEC_PER_SEC)
		return false;
	free(name);
	return true;
}

void tally_close_interval(struct tally *tally, u64 now)
{
	struct network_tally *entry;

	hashmap_remove_if(&tally->networks, drop_spent, NULL);
	hashmap_remove_if(&tally->names, drop_name, &now);
	hashmap_for_each(&tally->networks, entry) {
		close_network(entry, now - tally->opened_ns);
		close_layers(entry, now);
	}
	tally->opened_ns = now;
	tally->nr_unlisted = tally->nr_dropped;
	tally->nr_ended = 0;
	tally->nr_dropped = 0;
}

void tally_release(struct tally *tally)
{
	hashmap_clear(&tally->networks, free_network);
	hashmap_clear(&tally->names, free);
	overlap_clear(&tally->overlap);
}
