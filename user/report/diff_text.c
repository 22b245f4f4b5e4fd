// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/diff_text.h"

#include <stdlib.h>
#include <string.h>

#include "report/latency.h"
#include "util/units.h"

#define ROW_FORMAT     "%9s %9s %8s %7s  "
#define FIGURES_WIDTH  48
#define MIN_NAME_WIDTH 20
#define MAX_OP_WIDTH   24

static const struct {
	const char *word;
	const char *phrase;
	enum style style;
} verdicts[] = {
	[VERDICT_SAME] = { "same", "no change", STYLE_DIM },
	[VERDICT_NOISY] = { "noisy", "within the noise", STYLE_PLAIN },
	[VERDICT_TOO_FEW] = { "few", "too few samples to tell", STYLE_PLAIN },
	[VERDICT_SLOWER] = { "slower", "slower", STYLE_RED },
	[VERDICT_FASTER] = { "faster", "faster", STYLE_GREEN },
	[VERDICT_ADDED] = { "added", "added", STYLE_YELLOW },
	[VERDICT_REMOVED] = { "removed", "removed", STYLE_CYAN },
};

struct figures {
	char a[UNIT_TEXT_SIZE];
	char b[UNIT_TEXT_SIZE];
	char change[UNIT_TEXT_SIZE];
	char noise[UNIT_TEXT_SIZE];
};

static struct figures figures_of(const struct change *change)
{
	struct figures text = { "-", "-", "-", "-" };
	double percent = 100 * change_ratio(change);

	if (change->a.samples)
		format_duration(text.a, change->a.median);
	if (change->b.samples)
		format_duration(text.b, change->b.median);
	if (change->a.samples && change->b.samples)
		snprintf(text.change, sizeof(text.change), "%+.*f%%", percent < 1000, percent);
	if (min(change->a.samples, change->b.samples) >= MIN_SAMPLES)
		snprintf(text.noise, sizeof(text.noise), "%.0f%%",
			 100 * change->noise_ns / max(change->a.median, 1));
	return text;
}

static void print_names(FILE *out, const struct diff_row *row, int width)
{
	const char *a = row->names[SIDE_A], *b = row->names[SIDE_B];

	if (a && b && strcmp(a, b) != 0) {
		width -= 4;
		width -= print_fitted(out, a, max(width / 2, width - text_columns(b)));
		fputs(" -> ", out);
	}
	print_fitted(out, b ?: a, width);
	fputc('\n', out);
}

static int name_width(const struct terminal *terminal, int op_width)
{
	return max(terminal->width - FIGURES_WIDTH - op_width, MIN_NAME_WIDTH);
}

static void print_row(const struct terminal *terminal, const struct diff_row *row, int op_width)
{
	struct figures text = figures_of(&row->change);

	terminal_style(terminal, verdicts[row->change.verdict].style);
	fprintf(terminal->out, "  %-7s " ROW_FORMAT, verdicts[row->change.verdict].word, text.a,
		text.b, text.change, text.noise);
	terminal_style(terminal, STYLE_PLAIN);
	if (op_width) {
		print_padded(terminal->out, row->op, op_width - 2);
		fputs("  ", terminal->out);
	}
	print_names(terminal->out, row, name_width(terminal, op_width));
}

static bool is_shown(const struct diff_view *view, const struct diff_row *row)
{
	return view->all || row->change.verdict != VERDICT_SAME;
}

/* With its gap; 0 if there are no operators, or no room for them. */
static int operator_width(const struct diff_view *view, const struct diff_rows *rows)
{
	int width = 0;

	for (size_t i = 0; i < rows->count; i++)
		if (rows->rows[i].op && is_shown(view, &rows->rows[i]))
			width = max(width,
				    min(max(text_columns(rows->rows[i].op), 8), MAX_OP_WIDTH) + 2);
	return view->terminal.width < FIGURES_WIDTH + width + MIN_NAME_WIDTH ? 0 : width;
}

static void print_header(const struct diff_view *view, int op_width)
{
	FILE *out = view->terminal.out;

	fputc('\n', out);
	terminal_style(&view->terminal, STYLE_BOLD);
	fprintf(out, "  %-7s " ROW_FORMAT "%-*s", "VERDICT", "A", "B", "CHANGE", "NOISE", op_width,
		op_width ? "OPERATOR" : "");
	for (const char *letter = group_by_names[view->by]; *letter; letter++)
		fputc(*letter - 'a' + 'A', out);
	terminal_style(&view->terminal, STYLE_PLAIN);
	fputc('\n', out);
}

static void print_rows(const struct diff_view *view, const struct diff_rows *rows)
{
	int op_width = operator_width(view, rows);
	size_t shown = 0;

	for (size_t i = 0; i < rows->count; i++) {
		if (!is_shown(view, &rows->rows[i]))
			continue;
		if (!shown++)
			print_header(view, op_width);
		print_row(&view->terminal, &rows->rows[i], op_width);
	}
	if (shown < rows->count)
		terminal_line(&view->terminal, 2, "%zu %s%s did not change (shown with --all)",
			      rows->count - shown, group_by_names[view->by],
			      plural(rows->count - shown));
}

static void print_side(const struct terminal *terminal, const struct diff *diff,
		       const struct pair *pair, int side)
{
	const struct network_stats *entry = pair->sides[side];

	if (!entry)
		return;
	terminal_line(terminal, 0,
		      "%c: network %llu%s%s, pid %u (%s), %u layer%s, %llu inference%s", 'A' + side,
		      entry->network->id, entry->phase ? ", " : "", phase_name(entry->phase) ?: "",
		      entry->network->pid,
		      stats_process_name(diff->sides[side], entry) ?: "unnamed",
		      entry->network->nr_layers, plural(entry->network->nr_layers),
		      entry->latency.count, plural(entry->latency.count));
	print_sampling(terminal, entry);
	if (entry->network->missing)
		terminal_line(terminal, 2, "Missing: %s", entry->network->missing);
}

static void print_change(const struct terminal *terminal, const struct change *latency)
{
	const char *phrase = verdicts[latency->verdict].phrase;
	struct figures text = figures_of(latency);

	terminal_style(terminal, verdicts[latency->verdict].style);
	if (!latency->a.samples || !latency->b.samples)
		terminal_line(terminal, 2, "only in %c, with median latency %s: %s",
			      latency->a.samples ? 'A' : 'B', latency->a.samples ? text.a : text.b,
			      phrase);
	else if (latency->verdict == VERDICT_TOO_FEW)
		terminal_line(terminal, 2, "median latency %s -> %s (%s): %s; each side needs %d",
			      text.a, text.b, text.change, phrase, MIN_SAMPLES);
	else
		terminal_line(terminal, 2, "median latency %s -> %s (%s, noise %s): %s", text.a,
			      text.b, text.change, text.noise, phrase);
	terminal_style(terminal, STYLE_PLAIN);
}

/* Whether nine rows in ten went the way of the latency, and at least a third as far. */
static bool moved_together(const struct diff_rows *rows, const struct change *latency)
{
	size_t along = 0;

	if (latency->verdict != VERDICT_SLOWER && latency->verdict != VERDICT_FASTER)
		return false;
	for (size_t i = 0; i < rows->count; i++) {
		const struct change *change = &rows->rows[i].change;

		if (!change->a.samples || !change->b.samples)
			return false;
		along += 3 * change_ratio(change) / change_ratio(latency) >= 1;
	}
	return along >= 3 && 10 * along >= 9 * rows->count;
}

static int print_pair(const struct diff_view *view, const struct diff *diff,
		      const struct pair *pair)
{
	struct diff_rows rows;
	int err;

	print_side(&view->terminal, diff, pair, SIDE_A);
	print_side(&view->terminal, diff, pair, SIDE_B);
	print_change(&view->terminal, &pair->latency);
	if (!pair->sides[SIDE_A] || !pair->sides[SIDE_B])
		return 0;
	if (!pair->sides[SIDE_A]->network->sampling != !pair->sides[SIDE_B]->network->sampling)
		terminal_line(&view->terminal, 2,
			      "only one side is sampled: the probes' cost differs between them");
	if (!pair->sides[SIDE_A]->network->nr_layers || !pair->sides[SIDE_B]->network->nr_layers) {
		terminal_line(&view->terminal, 2, "layers were not recorded on both sides");
		return 0;
	}
	if (!stats_covered(pair->sides[SIDE_A])->count ||
	    !stats_covered(pair->sides[SIDE_B])->count) {
		terminal_line(&view->terminal, 2, "layers were not sampled on both sides");
		return 0;
	}
	if (pair->match.likeness < 1)
		terminal_line(&view->terminal, 2, "%d%% of the layers have a counterpart",
			      (int)(100 * pair->match.likeness));
	err = diff_rows_build(&rows, diff, pair, view->by);
	if (!err && moved_together(&rows, &pair->latency))
		terminal_line(&view->terminal, 2,
			      "nearly all rows moved together: check the machine's clock and load");
	if (!err)
		print_rows(view, &rows);
	free(rows.rows);
	return err;
}

static void print_gaps(const struct terminal *terminal, const struct stats *stats, int side)
{
	u64 unfinished = 0, calls = 0;

	for (const struct network_stats *entry = stats->first; entry; entry = entry->next)
		if (is_span_network(entry->network))
			calls += entry->latency.count + entry->unfinished.total;
		else
			unfinished += entry->unfinished.total;
	if (calls)
		terminal_line(terminal, 0, "Left out of %c: %llu call%s in its Functions section",
			      'A' + side, calls, plural(calls));
	if (unfinished || stats->losses.total)
		terminal_line(
			terminal, 0,
			"Left out of %c: %llu unfinished inference%s, %llu gap%s of lost data",
			'A' + side, unfinished, plural(unfinished), stats->losses.total,
			plural(stats->losses.total));
}

int print_diff(const struct diff_view *view, const struct diff *diff)
{
	int err = 0;

	if (!diff->nr_pairs)
		terminal_line(&view->terminal, 0, "Neither capture has a finished inference.");
	for (size_t i = 0; i < diff->nr_pairs && !err; i++) {
		if (i)
			fputc('\n', view->terminal.out);
		err = print_pair(view, diff, &diff->pairs[i]);
	}
	for (int side = 0; side < NR_SIDES; side++)
		print_gaps(&view->terminal, diff->sides[side], side);
	return err ?: finish_output(view->terminal.out, "the diff");
}
