// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/why.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "util/units.h"

#define REASON_SIZE 1024

/* One of the three ways in which an inference spent its time. */
struct part {
	const char *what;
	u64 ns;
	u64 total_ns; /* over all the network's inferences */
	const struct layer_time *longest;
	const char *rival;
	double excess_ns; /* over its mean */
};

void print_wait_summary(const struct terminal *terminal, const struct timing *latency)
{
	const struct wait_sums *waits = &latency->waits;
	double percent = 100 / (double)max(latency->total_ns, 1);

	terminal_line(
		terminal, 2,
		"%.1f%% on a CPU, %.1f%% waiting for one, %.1f%% blocked; %llu migration%s, %llu major fault%s",
		percent * (double)timing_on_cpu(latency), percent * (double)waits->runnable_ns,
		percent * (double)waits->blocked_ns, waits->migrations, plural(waits->migrations),
		waits->major_faults, plural(waits->major_faults));
}

static void print_wait_row(const struct terminal *terminal, enum group_by by,
			   const struct group *row)
{
	const struct wait_sums *waits = &row->timing.waits;
	char on_cpu[UNIT_TEXT_SIZE], runnable[UNIT_TEXT_SIZE], blocked[UNIT_TEXT_SIZE];
	int used = fprintf(terminal->out, "  %7s %8s %7s %5llu %6llu  ",
			   format_duration(on_cpu, (double)timing_on_cpu(&row->timing)),
			   format_duration(runnable, (double)waits->runnable_ns),
			   format_duration(blocked, (double)waits->blocked_ns), waits->migrations,
			   waits->major_faults);

	if (by == GROUP_BY_THREAD && row->tid != OTHER_THREADS)
		used += fprintf(terminal->out, "%u ", row->tid);
	print_fitted(terminal->out, row->name, max(terminal->width - used, 4));
	fputc('\n', terminal->out);
}

void print_wait_table(const struct terminal *terminal, const struct groups *groups, size_t shown)
{
	fputc('\n', terminal->out);
	terminal_style(terminal, STYLE_BOLD);
	fputs("   ON-CPU RUNNABLE BLOCKED MOVES FAULTS  NAME\n", terminal->out);
	terminal_style(terminal, STYLE_PLAIN);
	for (size_t i = 0; i < shown; i++)
		print_wait_row(terminal, groups->by, &groups->rows[i]);
}

static PRINTF_LIKE(2, 3) void append(char reason[REASON_SIZE], const char *format, ...)
{
	size_t used = strlen(reason);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason + used, REASON_SIZE - used, format, arguments);
	va_end(arguments);
}

static void append_part(char reason[REASON_SIZE], const struct network *network,
			const struct part *part)
{
	char time[UNIT_TEXT_SIZE];

	append(reason, "%s%s %s", *reason ? "; " : "", format_duration(time, (double)part->ns),
	       part->what);
	if (part->rival && *part->rival)
		append(reason, ", mostly behind %s", part->rival);
	if (!part->longest || !part->longest->ns)
		return;
	append(reason, ", ");
	if (part->longest->ns < part->ns - part->ns / 10)
		append(reason, "%s of it ", format_duration(time, (double)part->longest->ns));
	append(reason, "in %.300s", network->layers[part->longest->layer].name ?: "-");
}

static int by_excess(const void *first, const void *second)
{
	const struct part *a = first, *b = second;

	if (a->excess_ns != b->excess_ns)
		return a->excess_ns < b->excess_ns ? 1 : -1;
	return (a->ns < b->ns) - (a->ns > b->ns);
}

void print_reason(const struct terminal *terminal, const struct network_stats *entry,
		  const struct slow_inference *slow)
{
	const struct timing *all = &entry->latency;
	const struct waits *waits = &slow->waits;
	struct part parts[] = {
		{ "waiting for a CPU", waits->runnable_ns, all->waits.runnable_ns,
		  &slow->most_runnable, waits->rival },
		{ "blocked", waits->blocked_ns, all->waits.blocked_ns, &slow->most_blocked },
		{ "on a CPU", slow->latency_ns - waits->runnable_ns - waits->blocked_ns,
		  timing_on_cpu(all) },
	};
	char reason[REASON_SIZE] = "", latency[UNIT_TEXT_SIZE], median[UNIT_TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i].excess_ns =
			(double)parts[i].ns - (double)parts[i].total_ns / (double)all->count;
	qsort(parts, ARRAY_SIZE(parts), sizeof(*parts), by_excess);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i].ns >= slow->latency_ns / 100)
			append_part(reason, entry->network, &parts[i]);
	if (waits->migrations)
		append(reason, "; %u migration%s", waits->migrations, plural(waits->migrations));
	if (waits->major_faults)
		append(reason, "; %u major fault%s", waits->major_faults,
		       plural(waits->major_faults));
	terminal_line(terminal, 4, "%s, median %s: %s",
		      format_duration(latency, (double)slow->latency_ns),
		      format_duration(median, (double)timing_percentile(all, 50)), reason);
}
