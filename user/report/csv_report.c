// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <string.h>

#include "report/report.h"
#include "util/text.h"

/* A comma, then the field. Spreadsheets take a field that begins with an apostrophe as text. */
static void print_field(FILE *out, const char *text)
{
	const char *quote = text && strpbrk(text, ",;\"\n\t") ? "\"" : "";

	fprintf(out, ",%s", quote);
	if (!text || !*text)
		return;
	if (strspn(text + strspn(text, " \n"), "=+-@\t"))
		fputc('\'', out);
	while (*text) {
		u32 code;
		size_t length = utf8_decode(text, &code);

		if (!length || (is_control(code) && code != '\n' && code != '\t')) {
			fprintf(out, "\\x%02x", (u8)*text++);
			continue;
		}
		if (code == '"')
			fputc('"', out);
		fwrite(text, 1, length, out);
		text += length;
	}
	fputs(quote, out);
}

static void print_waits(FILE *out, const struct timing *timing)
{
	const struct wait_sums *waits = &timing->waits;

	if (timing_has_waits(timing))
		fprintf(out, ",%llu,%llu,%llu,%llu,%llu", timing_on_cpu(timing), waits->runnable_ns,
			waits->blocked_ns, waits->migrations, waits->major_faults);
	else
		fputs(",,,,,", out);
}

static void print_row(FILE *out, const struct network_stats *entry, enum group_by by,
		      const struct group *row)
{
	static const struct layer no_layer;
	const struct layer *layer = row->layer ?: &no_layer;
	const struct timing *timing = &row->timing;

	fprintf(out, "%u,%llu", entry->network->pid, entry->network->id);
	print_field(out, groups_by_name_part(by) ? row->name : layer->name);
	print_field(out, by == GROUP_BY_OPERATOR ? row->name : layer->op);
	print_field(out, by == GROUP_BY_BACKEND ? row->name : layer->backend);
	fprintf(out, ",%llu,%llu,%.0f,%llu,%llu,%llu,%llu,%llu,%.0f,%.6f", timing->count,
		timing->total_ns, timing_mean(timing), timing_percentile(timing, 50),
		timing_percentile(timing, 99), timing->max_ns, timing->min_ns,
		timing_percentile(timing, 90), timing_stddev(timing), group_share(row, entry));
	print_field(out, layer->inputs);
	print_field(out, layer->outputs);
	fputc(',', out);
	if (by == GROUP_BY_THREAD && row->tid != OTHER_THREADS)
		fprintf(out, "%u", row->tid);
	print_field(out, by == GROUP_BY_THREAD ? row->name : NULL);
	print_field(out, entry->source);
	print_waits(out, timing);
	print_field(out, phase_name(entry->phase));
	print_field(out, entry->network->sampling);
	fprintf(out, ",%llu\n", stats_covered(entry)->count);
}

int print_csv_report(FILE *out, const struct stats *stats, const struct report_options *options)
{
	fputs("pid,network,layer,operator,backend,count,total_ns,mean_ns,p50_ns,p99_ns,max_ns,"
	      "min_ns,p90_ns,stddev_ns,share,inputs,outputs,tid,thread,file,"
	      "on_cpu_ns,runnable_ns,blocked_ns,migrations,major_faults,phase,"
	      "sampling,covered_inferences\n",
	      out);
	for (const struct network_stats *entry = stats->first; entry; entry = entry->next) {
		struct groups groups;
		int err = groups_build(&groups, stats, entry, options->by);

		if (err)
			return err;
		for (size_t i = 0; i < rows_shown(&groups, options); i++)
			print_row(out, entry, options->by, &groups.rows[i]);
		groups_clear(&groups);
	}
	return finish_output(out, "the report");
}
