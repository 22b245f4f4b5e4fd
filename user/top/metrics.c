// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "top/metrics.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "util/error.h"
#include "util/output_file.h"
#include "util/text.h"

#define VALUE_SIZE  128
#define LABELS_SIZE (4 * VALUE_SIZE + 32)

static const u32 bounds_us[] = {
	100,   250,    500,    1000,   2500,	5000,	 10000,	  25000,
	50000, 100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000
};

struct network_series {
	char *labels;
	u64 buckets[ARRAY_SIZE(bounds_us) + 1];
	u64 total_ns;
	u64 unfinished;
	bool is_sampled;
	u64 sampled, sampled_ns; /* the inferences with layers */
	struct operator_series *operators;
};

/* One byte of invalid UTF-8 would make node_exporter drop the whole file. */
static char *escape(char out[2 * VALUE_SIZE], const char *text)
{
	char visible[VALUE_SIZE], *to = out;

	text_visible(visible, sizeof(visible), text && *text ? text : "unknown");
	for (const char *from = visible; *from; from++) {
		if (*from == '\\' || *from == '"')
			*to++ = '\\';
		*to++ = *from;
	}
	*to = '\0';
	return out;
}

static struct network_series *add_network(struct metrics *metrics, const char *labels)
{
	struct network_series *series = calloc(1, sizeof(*series));

	if (!series || !(series->labels = strdup(labels))) {
		free(series);
		return NULL;
	}
	metrics->networks[metrics->nr_networks++] = series;
	return series;
}

struct network_series *metrics_network(struct metrics *metrics, const char *comm, u32 fingerprint)
{
	char labels[LABELS_SIZE], value[2 * VALUE_SIZE];

	snprintf(labels, sizeof(labels), "comm=\"%s\",network=\"%08x\"", escape(value, comm),
		 fingerprint);
	for (u32 i = 0; i < metrics->nr_networks; i++)
		if (!strcmp(metrics->networks[i]->labels, labels))
			return metrics->networks[i];
	if (metrics->nr_networks < MAX_NETWORK_SERIES)
		return add_network(metrics, labels);
	return metrics->networks[MAX_NETWORK_SERIES] ?:
		       add_network(metrics, "comm=\"other\",network=\"other\"");
}

static struct operator_series *find_operator(const struct network_series *series,
					     const char *labels)
{
	struct operator_series *op = series->operators;

	while (op && strcmp(op->labels, labels) != 0)
		op = op->next;
	return op;
}

struct operator_series *metrics_operator(struct metrics *metrics, struct network_series *series,
					 const struct layer *layer)
{
	char labels[LABELS_SIZE], name[2 * VALUE_SIZE], backend[2 * VALUE_SIZE];
	struct operator_series *op;

	snprintf(labels, sizeof(labels), "op=\"%s\",backend=\"%s\"", escape(name, layer->op),
		 escape(backend, layer->backend));
	op = find_operator(series, labels);
	if (!op && metrics->nr_operators >= MAX_OPERATOR_SERIES) {
		snprintf(labels, sizeof(labels), "op=\"other\",backend=\"other\"");
		op = find_operator(series, labels);
	}
	if (op)
		return op;
	op = calloc(1, sizeof(*op));
	if (!op || !(op->labels = strdup(labels))) {
		free(op);
		return NULL;
	}
	op->next = series->operators;
	series->operators = op;
	metrics->nr_operators++;
	return op;
}

void metrics_count(struct network_series *series, const struct inference *inference)
{
	u64 ns = inference->end_ns - inference->start_ns;
	size_t bucket = 0;

	series->is_sampled |= !!inference->network->sampling;
	if (inference->unfinished) {
		series->unfinished++;
		return;
	}
	while (bucket < ARRAY_SIZE(bounds_us) && ns > bounds_us[bucket] * NSEC_PER_USEC)
		bucket++;
	series->buckets[bucket]++;
	series->total_ns += ns;
	if (is_sampled_out(inference))
		return;
	series->sampled++;
	series->sampled_ns += ns;
}

static void print_seconds(FILE *out, u64 ns)
{
	fprintf(out, "%llu.%09llu\n", ns / NSEC_PER_SEC, ns % NSEC_PER_SEC);
}

static void print_histogram(FILE *out, const char *name, const struct network_series *series)
{
	u64 count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(bounds_us); i++) {
		count += series->buckets[i];
		fprintf(out, "%s_bucket{%s,le=\"%g\"} %llu\n", name, series->labels,
			bounds_us[i] / 1e6, count);
	}
	count += series->buckets[ARRAY_SIZE(bounds_us)];
	fprintf(out, "%s_bucket{%s,le=\"+Inf\"} %llu\n", name, series->labels, count);
	fprintf(out, "%s_count{%s} %llu\n", name, series->labels, count);
	fprintf(out, "%s_sum{%s} ", name, series->labels);
	print_seconds(out, series->total_ns);
}

static void print_unfinished(FILE *out, const char *name, const struct network_series *series)
{
	fprintf(out, "%s{%s} %llu\n", name, series->labels, series->unfinished);
}

static void print_sampled(FILE *out, const char *name, const struct network_series *series)
{
	if (series->is_sampled)
		fprintf(out, "%s{%s} %llu\n", name, series->labels, series->sampled);
}

static void print_sampled_time(FILE *out, const char *name, const struct network_series *series)
{
	if (!series->is_sampled)
		return;
	fprintf(out, "%s{%s} ", name, series->labels);
	print_seconds(out, series->sampled_ns);
}

static void print_operator_time(FILE *out, const char *name, const struct network_series *series)
{
	for (const struct operator_series *op = series->operators; op; op = op->next) {
		fprintf(out, "%s{%s,%s} ", name, series->labels, op->labels);
		print_seconds(out, op->total_ns);
	}
}

static void print_executions(FILE *out, const char *name, const struct network_series *series)
{
	for (const struct operator_series *op = series->operators; op; op = op->next)
		fprintf(out, "%s{%s,%s} %llu\n", name, series->labels, op->labels, op->executions);
}

static const struct family {
	const char *name, *type, *help;
	void (*print)(FILE *out, const char *name, const struct network_series *series);
} families[] = {
	{ "nnsnoop_inference_duration_seconds", "histogram", "Latency of finished inferences.",
	  print_histogram },
	{ "nnsnoop_unfinished_inferences_total", "counter", "Inferences that never ended.",
	  print_unfinished },
	{ "nnsnoop_operator_seconds_total", "counter", "Time spent in each kind of operator.",
	  print_operator_time },
	{ "nnsnoop_operator_executions_total", "counter", "Executions of each kind of operator.",
	  print_executions },
	{ "nnsnoop_sampled_inferences_total", "counter",
	  "With --sample, the only inferences that the operator metrics cover.", print_sampled },
	{ "nnsnoop_sampled_inference_seconds_total", "counter", "Time spent in those inferences.",
	  print_sampled_time },
};

static void print_heading(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_counter(FILE *out, const char *name, const char *help, u64 value)
{
	print_heading(out, name, "counter", help);
	fprintf(out, "%s %llu\n", name, value);
}

int metrics_check_path(const char *path)
{
	struct stat status;

	if (!*path || !strcmp(path, "-") || (!lstat(path, &status) && !S_ISREG(status.st_mode)))
		return fail(EINVAL, "--prometheus needs a regular file to replace; '%s' is not one",
			    path);
	return 0;
}

int metrics_write(const struct metrics *metrics, const struct capture_totals *totals,
		  const char *path)
{
	struct output_file file;
	int err = metrics_check_path(path) ?: output_file_open(&file, path, NULL, 0);

	if (err)
		return err;
	for (const struct family *family = families; family < families + ARRAY_SIZE(families);
	     family++) {
		print_heading(file.stream, family->name, family->type, family->help);
		for (u32 i = 0; i < metrics->nr_networks; i++)
			family->print(file.stream, family->name, metrics->networks[i]);
	}
	print_counter(file.stream, "nnsnoop_lost_inferences_total",
		      "Inferences known to be missing from the other metrics.",
		      totals->lost_inferences);
	print_counter(file.stream, "nnsnoop_lost_records_total",
		      "Records that did not fit in the buffer.", totals->lost_records);
	print_counter(file.stream, "nnsnoop_gaps_total", "Times when anything went unrecorded.",
		      totals->nr_losses);
	return output_file_close(&file, 0);
}

void metrics_release(struct metrics *metrics)
{
	for (u32 i = 0; i < metrics->nr_networks; i++) {
		struct network_series *series = metrics->networks[i];

		for (struct operator_series *op = series->operators, *next; op; op = next) {
			next = op->next;
			free(op->labels);
			free(op);
		}
		free(series->labels);
		free(series);
	}
}
