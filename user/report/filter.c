// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/filter.h"

#include <limits.h>
#include <stdlib.h>

#include "model/spans.h"
#include "util/error.h"

#define NO_ORIGIN ULLONG_MAX

static struct filter *filter_of(struct sink *sink)
{
	return container_of(sink, struct filter, sink);
}

static bool selects_pid(const struct selection *selection, u32 pid)
{
	for (size_t i = 0; i < selection->nr_pids; i++)
		if ((u32)selection->pids[i] == pid)
			return true;
	return !selection->nr_pids;
}

/* The origin never moves, or the window would. */
static void note_time(struct filter *filter, u64 time_ns)
{
	if (filter->origin_ns == NO_ORIGIN)
		filter->origin_ns = time_ns;
}

static bool touches_window(const struct filter *filter, u64 start_ns, u64 end_ns)
{
	const struct selection *selection = filter->selection;

	return end_ns - min(end_ns, filter->origin_ns) >= selection->from_ns &&
	       (!selection->to_ns ||
		start_ns - min(start_ns, filter->origin_ns) < selection->to_ns);
}

static int start_skipping(struct filter *filter, const struct network *network)
{
	u64 *count = calloc(1, sizeof(*count));

	if (count && !hashmap_put(&filter->skipped, network->id, count))
		return 0;
	free(count);
	return fail_no_memory();
}

static bool is_warm_up(struct filter *filter, const struct network *network)
{
	u64 *count = hashmap_get(&filter->skipped, network->id);

	if (count && ++*count == filter->selection->skip)
		free(hashmap_remove(&filter->skipped, network->id));
	return count != NULL;
}

static int pass_network(struct sink *sink, struct network *network)
{
	struct filter *filter = filter_of(sink);
	int err;

	/* Old runtimes record no time for a network. */
	if (network->start_ns)
		note_time(filter, network->start_ns);
	network->id += filter->id_offset;
	filter->highest_id = max(filter->highest_id, network->id);
	if (!selects_pid(filter->selection, network->pid))
		return 0;
	err = filter->selection->skip && !is_span_network(network) ?
		      start_skipping(filter, network) :
		      0;
	return err ?: sink_call(filter->next, network, network);
}

static int pass_network_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	struct filter *filter = filter_of(sink);

	if (!selects_pid(filter->selection, network->pid))
		return 0;
	free(hashmap_remove(&filter->skipped, network->id));
	return sink_call(filter->next, network_end, network, time_ns, tid);
}

static int pass_inference(struct sink *sink, const struct inference *inference)
{
	struct filter *filter = filter_of(sink);

	note_time(filter, inference->start_ns);
	if (!selects_pid(filter->selection, inference->network->pid) ||
	    is_warm_up(filter, inference->network) ||
	    !touches_window(filter, inference->start_ns, inference->start_ns)) {
		filter->nr_rejected++;
		return 0;
	}
	filter->nr_passed++;
	return sink_call(filter->next, inference, inference);
}

static int pass_task(struct sink *sink, const struct task *task)
{
	struct filter *filter = filter_of(sink);

	return selects_pid(filter->selection, task->pid) ? sink_call(filter->next, task, task) : 0;
}

/* A loss belongs to no process, and one without times may be anywhere. */
static int pass_loss(struct sink *sink, const struct loss *loss)
{
	struct filter *filter = filter_of(sink);

	if (loss->start_ns) {
		note_time(filter, loss->start_ns);
		if (!touches_window(filter, loss->start_ns, max(loss->start_ns, loss->end_ns)))
			return 0;
	}
	return sink_call(filter->next, loss, loss);
}

static int pass_flush(struct sink *sink)
{
	return sink_call(filter_of(sink)->next, flush);
}

void filter_init(struct filter *filter, const struct selection *selection, struct sink *next)
{
	*filter = (struct filter){
		.sink.network = pass_network,
		.sink.network_end = pass_network_end,
		.sink.inference = pass_inference,
		.sink.task = pass_task,
		.sink.loss = pass_loss,
		.sink.flush = pass_flush,
		.next = next,
		.selection = selection,
		.origin_ns = NO_ORIGIN,
	};
}

void filter_end_source(struct filter *filter)
{
	hashmap_clear(&filter->skipped, free);
	filter->origin_ns = NO_ORIGIN;
	filter->id_offset = filter->highest_id;
}
