// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/threshold.h"

#include <stdlib.h>

#include "model/spans.h"
#include "util/text.h"
#include "util/units.h"

static struct threshold *threshold_of(struct sink *sink)
{
	return container_of(sink, struct threshold, sink);
}

static int note_missing(struct network *network, u64 limit_ns)
{
	char limit[UNIT_TEXT_SIZE];
	char *missing = text_format("%s%sinferences of %s or less (left out by --slower-than)",
				    network->missing ?: "", network->missing ? "; " : "",
				    format_duration(limit, (double)limit_ns));

	if (!missing)
		return -ENOMEM;
	free(network->missing);
	network->missing = missing;
	return 0;
}

static int mark_network(struct sink *sink, struct network *network)
{
	struct threshold *threshold = threshold_of(sink);
	int err = threshold->trigger ? 0 : note_missing(network, threshold->limit_ns);

	return err ?: sink_call(threshold->next, network, network);
}

static int judge_inference(struct sink *sink, const struct inference *inference)
{
	struct threshold *threshold = threshold_of(sink);
	bool is_slow = inference->end_ns > inference->start_ns + threshold->limit_ns;
	bool is_span = is_span_network(inference->network);
	int err;

	if (!is_slow && !inference->unfinished && !threshold->trigger) {
		threshold->nr_dropped += !is_span;
		return 0;
	}
	err = sink_call(threshold->next, inference, inference);
	return !err && is_slow && !is_span && threshold->trigger ? threshold->trigger(threshold) :
								   err;
}

static int forward_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	return sink_call(threshold_of(sink)->next, network_end, network, time_ns, tid);
}

static int forward_task(struct sink *sink, const struct task *task)
{
	return sink_call(threshold_of(sink)->next, task, task);
}

static int forward_loss(struct sink *sink, const struct loss *loss)
{
	return sink_call(threshold_of(sink)->next, loss, loss);
}

static int forward_flush(struct sink *sink)
{
	return sink_call(threshold_of(sink)->next, flush);
}

void threshold_init(struct threshold *threshold, struct sink *next, u64 limit_ns)
{
	*threshold = (struct threshold){
		.sink = { mark_network, forward_end, judge_inference, forward_task, forward_loss,
			  forward_flush },
		.next = next,
		.limit_ns = limit_ns,
	};
}
