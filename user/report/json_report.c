// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/json.h"
#include "report/report.h"

#define SCHEMA_VERSION 1

/* A member that follows another. */
static void print_text(FILE *out, const char *key, const char *text)
{
	fprintf(out, ", \"%s\": ", key);
	json_string(out, text);
}

static void print_timing(FILE *out, const struct timing *timing)
{
	fprintf(out, "\"count\": %llu, \"total_ns\": %llu, \"min_ns\": %llu, \"mean_ns\": %.1f, ",
		timing->count, timing->total_ns, timing->min_ns, timing_mean(timing));
	fprintf(out, "\"p50_ns\": %llu, \"p90_ns\": %llu, \"p99_ns\": %llu, ",
		timing_percentile(timing, 50), timing_percentile(timing, 90),
		timing_percentile(timing, 99));
	fprintf(out, "\"max_ns\": %llu, \"stddev_ns\": %.1f", timing->max_ns,
		timing_stddev(timing));
	if (timing_has_waits(timing))
		json_wait_sums(out, timing->total_ns, &timing->waits);
}

static void print_tally(FILE *out, const struct tally *tally)
{
	fprintf(out, "\"count\": %llu, \"reasons\": [", tally->total);
	for (u32 i = 0; i < tally->nr_reasons; i++) {
		fprintf(out, "%s{\"count\": %llu", i ? ", " : "", tally->reasons[i].count);
		print_text(out, "reason", tally->reasons[i].reason);
		fputc('}', out);
	}
	fputc(']', out);
}

static void print_group(FILE *out, const struct network_stats *entry, enum group_by by,
			const struct group *row)
{
	fputs("\n    {\"name\": ", out);
	json_string(out, row->name);
	if (row->layer) {
		fprintf(out, ", \"index\": %u", row->order);
		print_text(out, "operator", row->layer->op);
		print_text(out, "backend", row->layer->backend);
		print_text(out, "inputs", row->layer->inputs);
		print_text(out, "outputs", row->layer->outputs);
	} else if (by != GROUP_BY_THREAD) {
		fprintf(out, ", \"layer_count\": %u", row->nr_layers);
	} else if (row->tid != OTHER_THREADS) {
		fprintf(out, ", \"tid\": %u", row->tid);
	} else {
		print_text(out, "tid", NULL);
	}
	fprintf(out, ", \"share\": %.6f, ", group_share(row, entry));
	print_timing(out, &row->timing);
	fputc('}', out);
}

static void print_slow(FILE *out, const struct network_stats *entry,
		       const struct slow_inference *slow)
{
	struct culprit culprits[MAX_CULPRITS];
	u32 nr_culprits = find_culprits(slow, entry->layers, culprits);

	fprintf(out, "\n    {\"number\": %llu, \"tid\": %u, \"latency_ns\": %llu, ", slow->number,
		slow->tid, slow->latency_ns);
	fprintf(out, "\"start_ns\": %llu, \"offset_ns\": %llu, \"layers\": [", slow->start_ns,
		stats_offset(entry, slow->start_ns));
	for (u32 i = 0; i < nr_culprits; i++) {
		fprintf(out, "%s{\"index\": %u", i ? ", " : "", culprits[i].layer);
		print_text(out, "name", entry->network->layers[culprits[i].layer].name);
		fprintf(out, ", \"duration_ns\": %llu, \"median_ns\": %llu}", culprits[i].ns,
			culprits[i].median_ns);
	}
	fputc(']', out);
	if (entry->network->sampling)
		fprintf(out, ", \"has_layers\": %s", slow->is_sampled_out ? "false" : "true");
	if (slow->has_waits)
		json_waits(out, slow->latency_ns, &slow->waits);
	fputc('}', out);
}

static void print_sampled(FILE *out, const struct network_stats *entry)
{
	print_text(out, "sampling", entry->network->sampling);
	if (!entry->network->sampling)
		return;
	fputs(",\n   \"latency_with_layers\": {", out);
	print_timing(out, &entry->with_layers);
	fputs("},\n   \"latency_without_layers\": {", out);
	print_timing(out, &entry->without_layers);
	fputc('}', out);
}

static void print_summary(FILE *out, const struct stats *stats, const struct network_stats *entry)
{
	const struct network *network = entry->network;

	fprintf(out, "\n  {\"id\": %llu, \"pid\": %u", network->id, network->pid);
	print_text(out, "process", stats_process_name(stats, entry));
	print_text(out, "runtime", network->runtime);
	print_text(out, "file", entry->source);
	print_text(out, "missing", network->missing);
	fprintf(out, ",\n   \"loaded_earlier\": %s, \"layer_count\": %u, ",
		network->loaded_earlier ? "true" : "false", network->nr_layers);
	fprintf(out, "\"inferences\": %llu, \"rate_per_s\": %.6g", entry->latency.count,
		stats_rate(entry));
	if (entry->phase) {
		print_text(out, "phase", phase_name(entry->phase));
		fprintf(out, ", \"tokens\": %llu, \"tokens_per_s\": %.6g", entry->tokens,
			stats_token_rate(entry));
	}
	if (entry->shares_are_estimates)
		fputs(", \"shares_are_estimates\": true", out);
	print_sampled(out, entry);
	fputs(",\n   \"latency\": {", out);
	print_timing(out, &entry->latency);
	fputs("},\n   \"unfinished\": {", out);
	print_tally(out, &entry->unfinished);
	fprintf(out, "}, \"unfinished_executions\": %llu", entry->unfinished_executions);
}

static int print_network(FILE *out, const struct stats *stats, const struct network_stats *entry,
			 const struct report_options *options)
{
	struct groups groups;
	int err = groups_build(&groups, stats, entry, options->by);

	if (err)
		return err;
	print_summary(out, stats, entry);
	fprintf(out, ",\n   \"%ss\": [", group_by_names[options->by]);
	for (size_t i = 0; i < rows_shown(&groups, options); i++) {
		fputs(i ? "," : "", out);
		print_group(out, entry, options->by, &groups.rows[i]);
	}
	fputs("],\n   \"slowest\": [", out);
	for (u32 i = 0; i < entry->slowest.count; i++) {
		fputs(i ? "," : "", out);
		print_slow(out, entry, entry->slowest.inferences[i]);
	}
	fputs(entry->next ? "]}," : "]}", out);
	groups_clear(&groups);
	return 0;
}

int print_json_report(FILE *out, const struct stats *stats, const struct report_options *options)
{
	fprintf(out, "{\"version\": %d, \"networks\": [", SCHEMA_VERSION);
	for (const struct network_stats *entry = stats->first; entry; entry = entry->next) {
		int err = print_network(out, stats, entry, options);

		if (err)
			return err;
	}
	fprintf(out, "],\n \"losses\": {\"records\": %llu, \"inferences\": %llu, ",
		stats->lost_records, stats->lost_inferences);
	print_tally(out, &stats->losses);
	fputs("}}\n", out);
	return finish_output(out, "the report");
}
