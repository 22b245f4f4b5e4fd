// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/caveats.h"

#include <stdio.h>

#include "util/error.h"
#include "util/units.h"

bool has_tail_calls(const struct network_stats *entry)
{
	for (u32 i = 0; i < entry->network->nr_layers; i++)
		if (entry->layers[i].count && is_tail_call_layer(&entry->network->layers[i]))
			return true;
	return false;
}

char *describe_sampling(char out[SAMPLING_TEXT_SIZE], const struct network_stats *entry)
{
	snprintf(out, SAMPLING_TEXT_SIZE,
		 "sampled %.64s: layer figures cover %llu of %llu inference%s, and are not scaled",
		 entry->network->sampling, entry->with_layers.count, entry->latency.count,
		 plural(entry->latency.count));
	return out;
}

static void notice_network(const struct network_stats *entry)
{
	const struct network *network = entry->network;
	char text[SAMPLING_TEXT_SIZE];

	if (network->missing && !stats_next_phase(entry))
		notice("network %llu is missing: %s", network->id, network->missing);
	if (network->sampling)
		notice("network %llu is %s", network->id, describe_sampling(text, entry));
}

void notice_caveats(const struct stats *stats)
{
	u64 unfinished = 0, executions = 0;
	bool any_tail_calls = false, any_estimates = false;

	for (const struct network_stats *entry = stats->first; entry; entry = entry->next) {
		*(is_span_network(entry->network) ? &executions : &unfinished) +=
			entry->unfinished.total;
		executions += entry->unfinished_executions;
		any_tail_calls |= has_tail_calls(entry);
		any_estimates |= entry->shares_are_estimates;
		notice_network(entry);
	}
	if (unfinished)
		notice("left out %llu unfinished inference%s", unfinished, plural(unfinished));
	if (executions)
		notice("left out %llu unfinished execution%s", executions, plural(executions));
	if (any_tail_calls)
		notice(TAIL_CALL_NOTE);
	if (any_estimates)
		notice(ESTIMATE_NOTE);
	if (stats->losses.total)
		notice("lost while recording: %llu record%s and %llu inference%s, in %llu gap%s",
		       stats->lost_records, plural(stats->lost_records), stats->lost_inferences,
		       plural(stats->lost_inferences), stats->losses.total,
		       plural(stats->losses.total));
}
