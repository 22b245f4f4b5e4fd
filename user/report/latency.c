// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/latency.h"

#include <math.h>
#include <string.h>

#include "report/caveats.h"
#include "report/why.h"
#include "util/units.h"

#define MAX_BINS   8
#define WIDEST_BAR 40

void print_latency(const struct terminal *terminal, const struct timing *latency)
{
	const struct {
		const char *name;
		double ns;
	} figures[] = {
		{ "min", (double)latency->min_ns },
		{ "mean", timing_mean(latency) },
		{ "p50", (double)timing_percentile(latency, 50) },
		{ "p90", (double)timing_percentile(latency, 90) },
		{ "p99", (double)timing_percentile(latency, 99) },
		{ "max", (double)latency->max_ns },
	};
	int used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		char value[UNIT_TEXT_SIZE], text[2 * UNIT_TEXT_SIZE];
		int width = snprintf(text, sizeof(text), "  %s %s", figures[i].name,
				     format_duration(value, figures[i].ns));

		if (used && used + width > terminal->width) {
			fputc('\n', terminal->out);
			used = 0;
		}
		fputs(text, terminal->out);
		used += width;
	}
	fputc('\n', terminal->out);
}

void print_sampling(const struct terminal *terminal, const struct network_stats *entry)
{
	char text[SAMPLING_TEXT_SIZE], with[UNIT_TEXT_SIZE], without[UNIT_TEXT_SIZE];

	if (!entry->network->sampling)
		return;
	terminal_style(terminal, STYLE_YELLOW);
	terminal_line(terminal, 2, "%s", describe_sampling(text, entry));
	terminal_style(terminal, STYLE_PLAIN);
	if (entry->with_layers.count && entry->without_layers.count)
		terminal_line(
			terminal, 4, "those bear the probes' cost: p50 %s, against %s for the rest",
			format_duration(with, (double)timing_percentile(&entry->with_layers, 50)),
			format_duration(without,
					(double)timing_percentile(&entry->without_layers, 50)));
}

/* Bins are runs of whole buckets, so their counts are exact and their scale logarithmic. */
void print_histogram(const struct terminal *terminal, const struct timing *latency)
{
	u32 first = histogram_bucket(latency->min_ns), last = histogram_bucket(latency->max_ns);
	u32 span = (last - first) / (u32)min(max(latency->count, 1), MAX_BINS) + 1;
	u32 nr_bins = (last - first) / span + 1;
	u64 counts[MAX_BINS] = { 0 }, fullest = 1;
	int digits = snprintf(NULL, 0, "%llu", latency->count);

	if (nr_bins < 2)
		return;
	histogram_for_each(&latency->histogram, bucket) {
		u64 *count = &counts[(bucket - first) / span];

		*count += histogram_count(&latency->histogram, bucket);
		fullest = max(fullest, *count);
	}
	fputc('\n', terminal->out);
	for (u32 i = 0; i < nr_bins; i++) {
		u64 from = i ? histogram_floor(first + i * span) : latency->min_ns;
		u64 to =
			i + 1 < nr_bins ? histogram_floor(first + (i + 1) * span) : latency->max_ns;
		char low[UNIT_TEXT_SIZE], high[UNIT_TEXT_SIZE];
		int used = fprintf(terminal->out, "  %7s - %7s  %*llu",
				   format_duration(low, (double)from),
				   format_duration(high, (double)to), digits, counts[i]);
		int room = min(terminal->width - used - 1, WIDEST_BAR);

		if (counts[i] && room > 0) {
			/* A lone outlier is what one looks for here, so it gets a mark. */
			double length = fmax((double)counts[i] / (double)fullest * room, 0.5);
			int width = (int)lround(length);

			fputc(' ', terminal->out);
			terminal_style(terminal, STYLE_CYAN);
			terminal_bar(terminal, length / width, width);
			terminal_style(terminal, STYLE_PLAIN);
		}
		fputc('\n', terminal->out);
	}
}

static void print_culprit(const struct terminal *terminal, const struct network *network,
			  const struct culprit *culprit)
{
	char excess[UNIT_TEXT_SIZE], median[UNIT_TEXT_SIZE];
	int used = fprintf(terminal->out, "    +%-7s over %-7s  ",
			   format_duration(excess, (double)(culprit->ns - culprit->median_ns)),
			   format_duration(median, (double)culprit->median_ns));

	print_fitted(terminal->out, network->layers[culprit->layer].name, terminal->width - used);
	fputc('\n', terminal->out);
}

void print_slowest(const struct terminal *terminal, const struct network_stats *entry)
{
	if (!entry->slowest.count)
		return;
	fputc('\n', terminal->out);
	terminal_style(terminal, STYLE_BOLD);
	terminal_line(terminal, 2, "Slowest inferences, and layers over their median:");
	terminal_style(terminal, STYLE_PLAIN);
	for (u32 i = 0; i < entry->slowest.count; i++) {
		const struct slow_inference *slow = entry->slowest.inferences[i];
		struct culprit culprits[MAX_CULPRITS];
		u32 nr_culprits = find_culprits(slow, entry->layers, culprits);
		char latency[UNIT_TEXT_SIZE];

		terminal_line(terminal, 2, "%s: inference %llu, at %.6f s, tid %u",
			      format_duration(latency, (double)slow->latency_ns), slow->number,
			      (double)stats_offset(entry, slow->start_ns) / NSEC_PER_SEC,
			      slow->tid);
		if (slow->has_waits)
			print_reason(terminal, entry, slow);
		if (slow->is_sampled_out)
			terminal_line(terminal, 4, "its layers were not sampled");
		for (u32 j = 0; j < nr_culprits; j++)
			print_culprit(terminal, entry->network, &culprits[j]);
	}
}
