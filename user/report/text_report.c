// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>

#include "report/caveats.h"
#include "report/latency.h"
#include "report/report.h"
#include "report/table.h"
#include "report/why.h"
#include "util/error.h"
#include "util/units.h"

static void print_reasons(const struct terminal *terminal, const struct tally *tally)
{
	for (u32 i = 0; i < tally->nr_reasons; i++)
		terminal_line(terminal, 4, "%llu: %s", tally->reasons[i].count,
			      tally->reasons[i].reason);
}

static int print_heading(const struct terminal *terminal, const struct stats *stats,
			 const struct network_stats *entry, bool name_source)
{
	const struct network *network = entry->network;
	const char *process = stats_process_name(stats, entry);
	bool is_spans = is_span_network(network);
	char *text = NULL;
	size_t size;
	FILE *line = open_memstream(&text, &size);

	if (!line)
		return fail_no_memory();
	if (is_spans)
		fputs("Functions", line);
	else
		fprintf(line, "Network %llu", network->id);
	if (entry->phase)
		fprintf(line, ", %s", phase_name(entry->phase));
	fprintf(line, ": pid %u", network->pid);
	if (process)
		fprintf(line, " (%s)", process);
	if (network->runtime && !is_spans)
		fprintf(line, ", %s", network->runtime);
	if (network->nr_layers && !is_spans)
		fprintf(line, ", %u layer%s", network->nr_layers, plural(network->nr_layers));
	if (network->loaded_earlier && !is_spans)
		fputs(", loaded before the capture", line);
	if (name_source && entry->source)
		fprintf(line, ", in %s", entry->source);
	if (fclose(line) || !text) {
		free(text);
		return fail_no_memory();
	}
	terminal_style(terminal, STYLE_BOLD);
	terminal_line(terminal, 0, "%s", text);
	terminal_style(terminal, STYLE_PLAIN);
	free(text);
	return 0;
}

static void print_gaps(const struct terminal *terminal, const struct network_stats *entry)
{
	if (!entry->network->missing && !entry->unfinished.total && !entry->unfinished_executions)
		return;
	terminal_style(terminal, STYLE_YELLOW);
	if (entry->network->missing)
		terminal_line(terminal, 2, "Missing: %s", entry->network->missing);
	if (entry->unfinished.total)
		terminal_line(terminal, 2, "%llu unfinished, left out of these figures:",
			      entry->unfinished.total);
	print_reasons(terminal, &entry->unfinished);
	if (entry->unfinished_executions)
		terminal_line(terminal, 2, "%llu unfinished execution%s, left out of the rows",
			      entry->unfinished_executions, plural(entry->unfinished_executions));
	terminal_style(terminal, STYLE_PLAIN);
}

static void print_inferences(const struct terminal *terminal, const struct network_stats *entry)
{
	u64 count = entry->latency.count;
	double rate = stats_rate(entry);

	if (count < 2)
		terminal_line(terminal, 2, "%llu inference%s", count, plural(count));
	else if (rate >= 100)
		terminal_line(terminal, 2, "%llu inferences, %.0f/s", count, rate);
	else
		terminal_line(terminal, 2, "%llu inferences, %.3g/s", count, rate);
	if (entry->tokens)
		terminal_line(terminal, 2, "%llu token%s, %.2f tokens/s", entry->tokens,
			      plural(entry->tokens), stats_token_rate(entry));
	if (count)
		print_latency(terminal, &entry->latency);
	if (timing_has_waits(&entry->latency))
		print_wait_summary(terminal, &entry->latency);
	print_sampling(terminal, entry);
	print_gaps(terminal, entry);
	print_histogram(terminal, &entry->latency);
}

static void print_calls(const struct terminal *terminal, const struct network_stats *entry)
{
	terminal_line(terminal, 2, "%llu call%s", entry->latency.count,
		      plural(entry->latency.count));
	print_gaps(terminal, entry);
}

static void print_notes(const struct terminal *terminal, const struct network_stats *entry)
{
	if (entry->overlaps)
		terminal_line(terminal, 2,
			      "SHARE counts nested or parallel time once; the times include it.");
	if (has_tail_calls(entry))
		terminal_line(terminal, 2, TAIL_CALL_NOTE ".");
	if (entry->shares_are_estimates)
		terminal_line(terminal, 2, ESTIMATE_NOTE ".");
}

static int print_groups(const struct terminal *terminal, const struct stats *stats,
			const struct network_stats *entry, const struct report_options *options)
{
	struct groups groups;
	int err = groups_build(&groups, stats, entry, options->by);
	double rest = 0;
	size_t shown;

	if (err)
		return err;
	shown = rows_shown(&groups, options);
	if (shown) {
		fputc('\n', terminal->out);
		print_table(terminal, entry, &groups, shown);
	}
	for (size_t i = shown; i < groups.count; i++)
		rest += group_share(&groups.rows[i], entry);
	if (shown < groups.count)
		terminal_line(terminal, 2, "%.1f%% in %zu more %s%s", 100 * rest,
			      groups.count - shown, group_by_names[options->by],
			      plural(groups.count - shown));
	if (shown && timing_has_waits(&entry->latency))
		print_wait_table(terminal, &groups, shown);
	groups_clear(&groups);
	return 0;
}

static void print_losses(const struct terminal *terminal, const struct stats *stats)
{
	terminal_style(terminal, STYLE_YELLOW);
	terminal_line(terminal, 0,
		      "Lost while recording: %llu record%s and %llu inference%s, in %llu gap%s:",
		      stats->lost_records, plural(stats->lost_records), stats->lost_inferences,
		      plural(stats->lost_inferences), stats->losses.total,
		      plural(stats->losses.total));
	print_reasons(terminal, &stats->losses);
	terminal_style(terminal, STYLE_PLAIN);
	if (stats->lost_records)
		terminal_line(terminal, 2,
			      "A larger 'nnsnoop record --buffer SIZE' loses fewer records.");
}

static int print_section(const struct terminal *terminal, const struct stats *stats,
			 const struct network_stats *entry, const struct report_options *options)
{
	int err = print_heading(terminal, stats, entry, options->name_sources);

	if (err)
		return err;
	if (is_span_network(entry->network))
		print_calls(terminal, entry);
	else
		print_inferences(terminal, entry);
	err = print_groups(terminal, stats, entry, options);
	if (err)
		return err;
	print_notes(terminal, entry);
	print_slowest(terminal, entry);
	return 0;
}

int print_text_report(const struct terminal *terminal, const struct stats *stats,
		      const struct report_options *options)
{
	u32 nr_sections = 0;
	int err = 0;

	if (!stats->first)
		terminal_line(terminal, 0, "No networks to report.");
	/* Networks first, then functions. */
	for (int spans = 0; spans <= 1; spans++) {
		for (const struct network_stats *entry = stats->first; entry && !err;
		     entry = entry->next) {
			if (is_span_network(entry->network) != spans)
				continue;
			fputs(nr_sections++ ? "\n" : "", terminal->out);
			err = print_section(terminal, stats, entry, options);
		}
	}
	if (!err && stats->losses.total) {
		fputs(nr_sections ? "\n" : "", terminal->out);
		print_losses(terminal, stats);
	}
	return err ?: finish_output(terminal->out, "the report");
}
