// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/dot.h"

#include <math.h>
#include <string.h>

#include "report/caveats.h"
#include "util/text.h"
#include "util/units.h"

/* Graphviz refuses a string over 16 KiB, and a box far narrower is already unreadable. */
#define MAX_LINE 256

/* One line of a quoted label, in which Graphviz expands both backslashes and HTML entities. */
static void put_text(FILE *out, const char *text)
{
	char visible[MAX_LINE + 8];
	size_t length = strlen(text_visible(visible, sizeof(visible), text));
	bool cut = length > MAX_LINE;

	if (cut)
		for (length = MAX_LINE; (visible[length] & 0xc0) == 0x80;)
			length--;
	for (size_t i = 0; i < length; i++) {
		if (visible[i] == '"' || visible[i] == '\\')
			fputc('\\', out);
		fputc(visible[i], out);
		if (visible[i] == '&')
			fputs("amp;", out);
	}
	if (cut)
		fputs("...", out);
}

static void put_detail(FILE *out, const char *before, const char *text)
{
	if (!text || !*text)
		return;
	fputs(before, out);
	put_text(out, text);
}

static void put_layer(FILE *out, const struct network_stats *entry, u32 index, u64 hottest_ns)
{
	const struct layer *layer = &entry->network->layers[index];
	const struct timing *timing = &entry->layers[index];
	double heat = (double)timing->own_ns / (double)max(hottest_ns, 1);
	char mean[UNIT_TEXT_SIZE];

	fputs(" [label=\"", out);
	put_text(out, layer->name ?: "<Unnamed>");
	put_detail(out, "\\n", layer->op);
	put_detail(out, layer->op ? " on " : "\\n", layer->backend);
	put_detail(out, "\\n", layer->outputs);
	if (!timing->count) {
		fputs("\", style=\"rounded,dashed\"];\n", out);
		return;
	}
	/* From pale yellow to a red on which black text can still be read. */
	fprintf(out, "\\n%s, %.1f%%\", fillcolor=\"#ff%02lx%02lx\"];\n",
		format_duration(mean, timing_mean(timing)),
		100.0 * (double)timing->own_ns / (double)max(entry->whole_ns, 1),
		lround(250 - 160 * heat), lround(230 - 170 * sqrt(heat)));
}

static void put_title(FILE *out, const struct stats *stats, const struct network_stats *entry)
{
	bool is_spans = is_span_network(entry->network);
	char mean[UNIT_TEXT_SIZE], sampling[SAMPLING_TEXT_SIZE];

	if (is_spans)
		fputs("\t\tlabel=\"Functions", out);
	else
		fprintf(out, "\t\tlabel=\"Network %llu", entry->network->id);
	put_detail(out, ", ", phase_name(entry->phase));
	fprintf(out, ", pid %u", entry->network->pid);
	put_detail(out, ", ", stats_process_name(stats, entry));
	fprintf(out, "\\n%llu %s%s", entry->latency.count, is_spans ? "call" : "inference",
		plural(entry->latency.count));
	if (entry->latency.count && !is_spans)
		fprintf(out, ", mean %s", format_duration(mean, timing_mean(&entry->latency)));
	if (entry->unfinished.total)
		fprintf(out, "; %llu unfinished left out", entry->unfinished.total);
	if (entry->network->sampling)
		put_detail(out, "\\n", describe_sampling(sampling, entry));
	put_detail(out, "\\nMissing: ", entry->network->missing);
	fputs("\";\n", out);
}

static void put_graph(FILE *out, const struct network_stats *entry, u32 number)
{
	const struct network *network = entry->network;
	u64 hottest_ns = 0;

	/* Graphviz does not draw an empty cluster. */
	if (!network->nr_layers)
		fprintf(out, "\t\tn%u [label=\"no layers recorded\", style=dashed];\n", number);
	for (u32 i = 0; i < network->nr_layers; i++)
		hottest_ns = max(hottest_ns, entry->layers[i].own_ns);
	for (u32 i = 0; i < network->nr_layers; i++) {
		const struct layer *layer = &network->layers[i];

		fprintf(out, "\t\tn%u_%u", number, i);
		put_layer(out, entry, i, hottest_ns);
		for (u32 j = 0; j < layer->nr_producers; j++)
			fprintf(out, "\t\tn%u_%u -> n%u_%u;\n", number, layer->producers[j], number,
				i);
	}
}

void print_dot(FILE *out, const struct stats *stats)
{
	u32 number = 0;

	fputs("digraph nnsnoop {\n"
	      "\tgraph [fontname=Helvetica, ranksep=0.3];\n"
	      "\tnode [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\"];\n",
	      out);
	for (const struct network_stats *entry = stats->first; entry; entry = entry->next) {
		fprintf(out, "\tsubgraph cluster_%u {\n", ++number);
		put_title(out, stats, entry);
		put_graph(out, entry, number);
		fputs("\t}\n", out);
	}
	fputs("}\n", out);
}
