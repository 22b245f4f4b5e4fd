// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/text_report.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/text.h"
#include "util/units.h"

struct row {
	const struct layer *layer;
	const struct timing *timing;
};

struct table {
	struct row *rows;
	size_t nr_rows;
	int operator_width;
	int backend_width;
};

static const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

/* Prints text from a capture, however long, and returns the number of characters printed. */
static int print_visible(FILE *out, const char *text)
{
	int printed = 0;

	while (*text) {
		char character[5] = { 0 }, visible[32];
		u32 code;
		size_t length = utf8_decode(text, &code) ?: 1;

		memcpy(character, text, length);
		fputs(text_visible(visible, sizeof(visible), character), out);
		printed += strcmp(visible, character) != 0 ? (int)strlen(visible) : 1;
		text += length;
	}
	return printed;
}

static void print_cell(FILE *out, const char *text, int width)
{
	int printed = print_visible(out, text ?: "-");

	fprintf(out, "%*s  ", max(width - printed, 0), "");
}

static int widen(int width, const char *text)
{
	const size_t widest = 32;

	return text ? max(width, (int)min(strlen(text), widest)) : width;
}

static int by_total_time(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	if (a->timing->total_ns != b->timing->total_ns)
		return a->timing->total_ns < b->timing->total_ns ? 1 : -1;
	return (a->layer > b->layer) - (a->layer < b->layer);
}

static void fill_table(struct table *table, const struct network_stats *entry)
{
	table->operator_width = widen(0, "OPERATOR");
	table->backend_width = widen(0, "BACKEND");
	for (u32 i = 0; i < entry->network->nr_layers; i++) {
		const struct layer *layer = &entry->network->layers[i];

		if (!entry->layers[i].count)
			continue;
		table->rows[table->nr_rows++] = (struct row){ layer, &entry->layers[i] };
		table->operator_width = widen(table->operator_width, layer->op);
		table->backend_width = widen(table->backend_width, layer->backend);
	}
	qsort(table->rows, table->nr_rows, sizeof(*table->rows), by_total_time);
}

/* The name comes last, so that no length of it disturbs the columns. */
static void print_row(FILE *out, const struct table *table, const struct row *row, u64 whole_ns)
{
	char total[UNIT_TEXT_SIZE], mean[UNIT_TEXT_SIZE];
	double total_ns = (double)row->timing->total_ns;

	fprintf(out, "  %5.1f%%  %8s  %8s  %8llu  ",
		whole_ns ? 100 * total_ns / (double)whole_ns : 0, format_duration(total, total_ns),
		format_duration(mean, timing_mean(row->timing)), row->timing->count);
	print_cell(out, row->layer->op, table->operator_width);
	print_cell(out, row->layer->backend, table->backend_width);
	print_visible(out, row->layer->name ?: "-");
	fputc('\n', out);
}

static int print_layers(FILE *out, const struct network_stats *entry)
{
	struct table table = { .rows = calloc(entry->network->nr_layers + 1UL,
					      sizeof(struct row)) };

	if (!table.rows)
		return fail_no_memory();
	fill_table(&table, entry);
	if (table.nr_rows)
		fprintf(out, "\n  %6s  %8s  %8s  %8s  %-*s  %-*s  LAYER\n", "SHARE", "TOTAL",
			"MEAN", "COUNT", table.operator_width, "OPERATOR", table.backend_width,
			"BACKEND");
	for (size_t i = 0; i < table.nr_rows; i++)
		print_row(out, &table, &table.rows[i], entry->latency.total_ns);
	free(table.rows);
	return 0;
}

static void print_between(FILE *out, const char *before, const char *text, const char *after)
{
	if (!text)
		return;
	fputs(before, out);
	print_visible(out, text);
	fputs(after, out);
}

static void print_reasons(FILE *out, const struct tally *tally)
{
	for (u32 i = 0; i < tally->nr_reasons; i++) {
		fprintf(out, "    %llu", tally->reasons[i].count);
		print_between(out, ": ", tally->reasons[i].reason, "\n");
	}
}

static void print_latency(FILE *out, const struct timing *latency)
{
	char least[UNIT_TEXT_SIZE], mean[UNIT_TEXT_SIZE], most[UNIT_TEXT_SIZE];

	fprintf(out, "  %llu inference%s", latency->count, plural(latency->count));
	if (latency->count)
		fprintf(out, ", latency min %s, mean %s, max %s",
			format_duration(least, (double)latency->min_ns),
			format_duration(mean, timing_mean(latency)),
			format_duration(most, (double)latency->max_ns));
	fputc('\n', out);
}

static int print_network(FILE *out, const struct stats *stats, const struct network_stats *entry)
{
	const struct network *network = entry->network;

	fprintf(out, "Network %llu: pid %u", network->id, network->pid);
	print_between(out, " (", stats_process_name(stats, entry), ")");
	print_between(out, ", ", network->runtime, "");
	if (network->nr_layers)
		fprintf(out, ", %u layer%s", network->nr_layers, plural(network->nr_layers));
	fputs(network->loaded_earlier ? ", loaded before the capture\n" : "\n", out);
	print_between(out, "  Missing: ", network->missing, "\n");
	print_latency(out, &entry->latency);
	if (entry->unfinished.total)
		fprintf(out, "  %llu unfinished, left out of these figures:\n",
			entry->unfinished.total);
	print_reasons(out, &entry->unfinished);
	return print_layers(out, entry);
}

static void print_losses(FILE *out, const struct stats *stats)
{
	fprintf(out, "Lost while recording: %llu record%s and %llu inference%s, in %llu gap%s:\n",
		stats->lost_records, plural(stats->lost_records), stats->lost_inferences,
		plural(stats->lost_inferences), stats->losses.total, plural(stats->losses.total));
	print_reasons(out, &stats->losses);
	if (stats->lost_records)
		fputs("  A larger 'nnsnoop record --buffer SIZE' loses fewer records.\n", out);
}

int print_text_report(FILE *out, const struct stats *stats)
{
	int err = 0;

	if (!stats->first)
		fputs("The capture holds no networks.\n", out);
	for (const struct network_stats *entry = stats->first; entry && !err; entry = entry->next) {
		err = print_network(out, stats, entry);
		if (entry->next || stats->losses.total)
			fputc('\n', out);
	}
	if (stats->losses.total)
		print_losses(out, stats);
	if (!err && (fflush(out) || ferror(out)))
		return fail(errno, "cannot write the report: %s", strerror(errno));
	return err;
}
