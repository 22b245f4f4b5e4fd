// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/folded.h"

#include <string.h>

#include "util/text.h"

/* The format has no quoting, so its separator is spelled like a control character. */
static void put_frame(FILE *out, const char *text)
{
	while (*text) {
		char character[5] = "", visible[24];
		u32 code;
		size_t length = utf8_decode(text, &code) ?: 1;

		memcpy(character, text, length);
		fputs(*text == ';' ? "\\x3b" : text_visible(visible, sizeof(visible), character),
		      out);
		text += length;
	}
}

static void put_network(FILE *out, const struct stats *stats, const struct network_stats *entry,
			u32 number)
{
	put_frame(out, stats_process_name(stats, entry) ?: "process");
	if (is_span_network(entry->network))
		fprintf(out, " (%u);functions", entry->network->pid);
	else
		fprintf(out, " (%u);network %u", entry->network->pid, number);
	if (entry->network->sampling) {
		fputs(", sampled ", out);
		put_frame(out, entry->network->sampling);
	}
	if (entry->phase)
		fprintf(out, ";%s", phase_name(entry->phase));
}

static void put_stacks(FILE *out, const struct stats *stats, const struct network_stats *entry,
		       u32 number)
{
	u64 in_layers_ns = 0;

	for (u32 i = 0; i < entry->network->nr_layers; i++) {
		const struct layer *layer = &entry->network->layers[i];

		if (!entry->layers[i].count)
			continue;
		put_network(out, stats, entry, number);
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
		put_network(out, stats, entry, number);
		fprintf(out, " %llu\n", entry->whole_ns - in_layers_ns);
	}
}

void print_folded(FILE *out, const struct stats *stats)
{
	u32 number = 1;

	for (const struct network_stats *entry = stats->first; entry; entry = entry->next) {
		put_stacks(out, stats, entry, number);
		number += !stats_next_phase(entry);
	}
}
