// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/stats.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

/* Bounds memory when threads come and go. Further ones are shown by their tid alone. */
#define MAX_THREAD_NAMES 65536

static struct stats *stats_of(struct sink *sink)
{
	return container_of(sink, struct stats, sink);
}

static u64 thread_key(u32 pid, u32 tid)
{
	return (u64)pid << 32 | tid;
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

/* @previous is NULL only while the list is empty. */
static struct network_stats *add_entry(struct stats *stats, struct network_stats *previous,
				       struct network *network)
{
	struct network_stats **link = previous ? &previous->next : &stats->first;
	struct network_stats *entry;

	entry = calloc(1, sizeof(*entry) + network->nr_layers * sizeof(*entry->layers));
	if (!entry)
		return NULL;
	entry->network = network_get(network);
	entry->next = *link;
	*link = entry;
	if (!entry->next)
		stats->last = entry;
	return entry;
}

static int add_network(struct sink *sink, struct network *network)
{
	struct stats *stats = stats_of(sink);
	struct network_stats *entry = add_entry(stats, stats->last, network);

	return entry ? hashmap_put(&stats->networks, network->id, entry) : fail_no_memory();
}

static struct network_stats *find_phase(struct stats *stats, const struct inference *inference)
{
	struct network_stats *entry = hashmap_get(&stats->networks, inference->network->id);
	enum phase phase = PHASE_NONE;

	if (inference->batch)
		phase = inference->batch > 1 ? PHASE_PROMPT : PHASE_GENERATION;
	while (entry->phase != phase && stats_next_phase(entry))
		entry = entry->next;
	if (entry->phase != phase && (entry->latency.count || entry->unfinished.total))
		entry = add_entry(stats, entry, entry->network);
	if (entry)
		entry->phase = phase;
	return entry;
}

static int copy_name(char **copy, const char *name)
{
	*copy = name ? strdup(name) : NULL;
	return name && !*copy ? fail_no_memory() : 0;
}

/* The pid and the tids may go to others later. */
static int settle_names(const struct stats *stats, struct network_stats *entry)
{
	int err = copy_name(&entry->process_name, stats_process_name(stats, entry));
	struct thread_stats *thread;

	hashmap_for_each(&entry->threads, thread)
		err = err ?: copy_name(&thread->name, stats_thread_name(stats, entry, thread));
	entry->ended = true;
	return err;
}

static int end_network(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	struct stats *stats = stats_of(sink);
	struct network_stats *entry = hashmap_remove(&stats->networks, network->id);
	int err = 0;

	for (; entry && !err; entry = stats_next_phase(entry))
		err = settle_names(stats, entry);
	return err;
}

static void free_thread(void *value)
{
	struct thread_stats *thread = value;

	timing_clear(&thread->executions);
	ended_calls_clear(&thread->ended);
	free(thread->name);
	free(thread);
}

static struct thread_stats *find_thread(struct network_stats *entry, u32 tid)
{
	struct thread_stats *thread = hashmap_get(&entry->threads, tid);

	if (!thread && entry->threads.count >= MAX_THREADS) {
		tid = OTHER_THREADS;
		thread = hashmap_get(&entry->threads, tid);
	}
	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread || hashmap_put(&entry->threads, tid, thread)) {
		free(thread);
		return NULL;
	}
	thread->tid = tid;
	return thread;
}

static int add_own_time(struct network_stats *entry, struct thread_stats *thread,
			const struct execution *execution, u64 own_ns)
{
	if (is_span_network(entry->network)) {
		if (thread->tid != OTHER_THREADS &&
		    ended_calls_add(&thread->ended, execution, &own_ns))
			return -ENOMEM;
		entry->whole_ns += own_ns;
		entry->shares_are_estimates |= thread->ended.has_estimated;
	}
	entry->layers[execution->layer].own_ns += own_ns;
	thread->executions.own_ns += own_ns;
	entry->overlaps |= own_ns != execution->end_ns - execution->start_ns;
	return 0;
}

static int add_executions(struct network_stats *entry, const struct inference *inference,
			  const u64 *own_ns)
{
	struct thread_stats *thread = NULL;
	int err = 0;

	for (u32 i = 0; i < inference->nr_executions && !err; i++) {
		const struct execution *execution = &inference->executions[i];
		u64 ns = execution->end_ns - execution->start_ns;

		entry->unfinished_executions += execution->unfinished;
		if (execution->unfinished)
			continue;
		if (!thread || thread->tid != execution->tid)
			thread = find_thread(entry, execution->tid);
		if (!thread)
			return fail_no_memory();
		err = timing_add(&entry->layers[execution->layer], ns) ?:
			      timing_add(&thread->executions, ns);
		err = err ?: add_own_time(entry, thread, execution, own_ns[i]);
		if (!inference->waits)
			continue;
		timing_add_waits(&entry->layers[execution->layer], execution_waits(inference, i));
		timing_add_waits(&thread->executions, execution_waits(inference, i));
	}
	return err;
}

static int add_latency(struct timing *timing, const struct inference *inference)
{
	int err = timing_add(timing, inference->end_ns - inference->start_ns);

	if (inference->waits)
		timing_add_waits(timing, inference->waits);
	return err;
}

static int add_inference(struct sink *sink, const struct inference *inference)
{
	struct stats *stats = stats_of(sink);
	struct network_stats *entry = find_phase(stats, inference);
	int err;

	if (!entry)
		return fail_no_memory();
	if (inference->unfinished)
		return tally_add(&entry->unfinished, inference->unfinished);
	if (!entry->latency.count || inference->start_ns < entry->first_start_ns)
		entry->first_start_ns = inference->start_ns;
	entry->tokens += inference->batch;
	entry->last_end_ns = max(entry->last_end_ns, inference->end_ns);
	err = add_latency(&entry->latency, inference) ?:
							overlap_measure(&stats->overlap, inference);
	err = err ?: add_executions(entry, inference, stats->overlap.own_ns);
	if (!err && entry->network->sampling)
		err = add_latency(is_sampled_out(inference) ? &entry->without_layers :
							      &entry->with_layers,
				  inference);
	if (is_span_network(entry->network))
		return err;
	entry->whole_ns = stats_covered(entry)->total_ns;
	return err   ?:
		       slowest_offer(&entry->slowest, stats->nr_slowest, inference,
				     entry->latency.count);
}

static int set_name(struct hashmap *names, u64 key, const char *text, size_t limit)
{
	char *name;

	free(hashmap_remove(names, key));
	if (names->count >= limit)
		return 0;
	name = strdup(text);
	if (name && !hashmap_put(names, key, name))
		return 0;
	free(name);
	return fail_no_memory();
}

static int add_task(struct sink *sink, const struct task *task)
{
	struct stats *stats = stats_of(sink);

	if (!task->name)
		return 0;
	if (task->tid == task->pid)
		return set_name(&stats->process_names, task->pid, task->name, SIZE_MAX);
	return set_name(&stats->thread_names, thread_key(task->pid, task->tid), task->name,
			MAX_THREAD_NAMES);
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

static void forget_source(struct stats *stats)
{
	hashmap_clear(&stats->networks, NULL);
	hashmap_clear(&stats->process_names, free);
	hashmap_clear(&stats->thread_names, free);
}

int stats_end_source(struct stats *stats, const char *name, u64 origin_ns)
{
	int err = 0;

	for (struct network_stats *entry = stats->first; entry && !err; entry = entry->next) {
		if (entry->source)
			continue;
		entry->source = name;
		entry->origin_ns = origin_ns;
		err = entry->ended ? 0 : settle_names(stats, entry);
	}
	forget_source(stats);
	return err;
}

static void free_network(struct network_stats *entry)
{
	for (u32 i = 0; i < entry->network->nr_layers; i++)
		timing_clear(&entry->layers[i]);
	timing_clear(&entry->latency);
	timing_clear(&entry->with_layers);
	timing_clear(&entry->without_layers);
	hashmap_clear(&entry->threads, free_thread);
	slowest_clear(&entry->slowest);
	tally_clear(&entry->unfinished);
	network_put(entry->network);
	free(entry->process_name);
	free(entry);
}

void stats_clear(struct stats *stats)
{
	for (struct network_stats *entry = stats->first, *next; entry; entry = next) {
		next = entry->next;
		free_network(entry);
	}
	forget_source(stats);
	overlap_clear(&stats->overlap);
	tally_clear(&stats->losses);
	stats_init(stats);
}

const char *stats_process_name(const struct stats *stats, const struct network_stats *network)
{
	if (network->ended)
		return network->process_name;
	return hashmap_get(&stats->process_names, network->network->pid);
}

const char *stats_thread_name(const struct stats *stats, const struct network_stats *network,
			      const struct thread_stats *thread)
{
	u32 pid = network->network->pid;

	if (network->ended)
		return thread->name;
	if (thread->tid == pid)
		return stats_process_name(stats, network);
	return hashmap_get(&stats->thread_names, thread_key(pid, thread->tid));
}

const char *phase_name(enum phase phase)
{
	static const char *const names[NR_PHASES] = {
		[PHASE_PROMPT] = "prompt",
		[PHASE_GENERATION] = "generation",
	};

	return names[phase];
}

double stats_token_rate(const struct network_stats *network)
{
	u64 busy_ns = network->latency.total_ns;

	return busy_ns ? (double)network->tokens * NSEC_PER_SEC / (double)busy_ns : 0;
}

double stats_rate(const struct network_stats *network)
{
	u64 span_ns = network->last_end_ns - network->first_start_ns;

	return span_ns ? (double)network->latency.count * NSEC_PER_SEC / (double)span_ns : 0;
}
