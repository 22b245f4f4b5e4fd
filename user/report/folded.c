// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/folded.h"

#include "report/terminal.h"

/* The format has no quoting, so its separator is spelled like a control character. */
static void put_frame(FILE *out, const char *text)
{
	while (*text) {
		if (*text == ';')
			fprintf(out, "\\x%02x", *text++);
		else
			print_character(out, &text);
	}
}

static void put_network(FILE *out, const struct stats *stats, const struct network_stats *entry)
{
	put_frame(out, stats_process_name(stats, entry) ?: "process");
	if (is_span_network(entry->network))
		fprintf(out, " (%u);functions", entry->network->pid);
	else
		fprintf(out, " (%u);network %llu", entry->network->pid, entry->network->id);
	if (entry->network->sampling) {
		fputs(", sampled ", out);
		put_frame(out, entry->network->sampling);
	}
	if (entry->phase)
		fprintf(out, ";%s", phase_name(entry->phase));
}

static void put_stacks(FILE *out, const struct stats *stats, const struct network_stats *entry)
{
	u64 in_layers_ns = 0;

	for (u32 i = 0; i < entry->network->nr_layers; i++) {
		const struct layer *layer = &entry->network->layers[i];

		if (!entry->layers[i].count)
			continue;
		put_network(out, stats, entry);
		if (layer->op) {
			fputc(';', out);
			put_frame(out, layer->op);
		}
		fputc(';', out);
		put_frame(out, layer->name && *layer->name ? layer->name : "<Unnamed>");
		fprintf(out, " %llu\n", entry->layers[i].own_ns);
		in_layers_ns += entry->layers[i].own_ns;
	}
	/* Time between layers is the network's own, so that its frame is as wide as its latency. */
	if (entry->whole_ns > in_layers_ns) {
		put_network(out, stats, entry);
		fprintf(out, " %llu\n", entry->whole_ns - in_layers_ns);
	}
}

void print_folded(FILE *out, const struct stats *stats)
{
	for (const struct network_stats *entry = stats->first; entry; entry = entry->next)
		put_stacks(out, stats, entry);
}
