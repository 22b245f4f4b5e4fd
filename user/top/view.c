// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "top/view.h"

#include <stdarg.h>
#include <stdlib.h>

#include "top/screen.h"
#include "util/error.h"
#include "util/units.h"

#define PLAIN_LAYERS  5
#define NETWORK_WIDTH 72 /* of a row without its sparkline */
#define LAYER_WIDTH   55 /* of a row without its name */
#define FRAME_LINES   8	 /* all that is not a network or a layer */

const char *const sort_names[NR_SORT_KEYS] = { "time", "rate", "p50", "p99", "pid" };

struct hot_layer {
	const struct network_tally *owner;
	u32 index;
};

void view_press(struct view *view, int key)
{
	int *position = view->shows_layers ? &view->first_layer : &view->move;

	if (key == 's') {
		view->sort = (view->sort + 1) % NR_SORT_KEYS;
	} else if (key == KEY_DOWN || key == 'j') {
		++*position;
	} else if (key == KEY_UP || key == 'k') {
		--*position;
	} else if (key == '\n' || key == KEY_RIGHT) {
		view->shows_layers = true;
		view->first_layer = 0;
	} else if (key == KEY_ESCAPE || key == KEY_LEFT) {
		view->shows_layers = false;
	}
}

static s64 rank_of(const struct network_tally *entry, enum sort_key sort)
{
	const u64 ranks[] = { entry->busy_ns, entry->count, entry->p50_ns, entry->p99_ns };

	return sort == SORT_PID ? -(s64)entry->network->pid : (s64)ranks[sort];
}

static int compare_networks(const void *left, const void *right, void *sort)
{
	const struct network_tally *a = *(void *const *)left, *b = *(void *const *)right;
	s64 lead = rank_of(a, *(enum sort_key *)sort) - rank_of(b, *(enum sort_key *)sort);

	if (lead)
		return lead > 0 ? -1 : 1;
	return a->network->id < b->network->id ? -1 : 1;
}

static const struct layer_time *time_of(const struct hot_layer *layer)
{
	return &layer->owner->layers[layer->index].shown;
}

static int compare_layers(const void *left, const void *right)
{
	u64 a = time_of(left)->own_ns, b = time_of(right)->own_ns;

	return (a < b) - (a > b);
}

/* Exactly one line, however narrow the terminal. */
static PRINTF_LIKE(3, 4) void line(const struct view *view, enum style style, const char *format,
				   ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	terminal_style(&view->terminal, style);
	print_fitted(view->terminal.out, text, view->terminal.width);
	terminal_style(&view->terminal, STYLE_PLAIN);
	fputc('\n', view->terminal.out);
}

static void draw_summary(const struct view *view)
{
	const struct capture_totals *totals = view->totals;
	u64 finished = totals->inferences - totals->unfinished;

	line(view, totals->nr_losses ? STYLE_RED : STYLE_PLAIN,
	     "%.1f s: %llu inference%s, %llu unfinished, %llu lost in %llu gap%s; by %s",
	     (double)view->elapsed_ns / NSEC_PER_SEC, finished, plural(finished),
	     totals->unfinished, totals->lost_inferences, totals->nr_losses,
	     plural(totals->nr_losses), sort_names[view->sort]);
	if (view->tally->nr_unlisted)
		line(view, STYLE_YELLOW, "%u short-lived %s not listed", view->tally->nr_unlisted,
		     view->tally->nr_unlisted == 1 ? "network is" : "networks are");
	else if (view->height)
		line(view, STYLE_YELLOW, "%s", view->notice ?: totals->last_loss);
}

static void draw_sparkline(const struct view *view, const u64 *history, int length)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const ascii[] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	const char *const *levels = view->terminal.unicode ? blocks : ascii;
	u64 peak = 1;

	for (int i = HISTORY_LENGTH - length; i < HISTORY_LENGTH; i++)
		peak = max(peak, history[i]);
	for (int i = HISTORY_LENGTH - length; i < HISTORY_LENGTH; i++)
		fputs(history[i] ? levels[(history[i] * 8 - 1) / peak] : " ", view->terminal.out);
}

static void draw_network(const struct view *view, const struct network_tally *entry, bool is_marked)
{
	int room = min(view->terminal.width - NETWORK_WIDTH, HISTORY_LENGTH);
	char p50[UNIT_TEXT_SIZE] = "-", p99[UNIT_TEXT_SIZE] = "-";
	FILE *out = view->terminal.out;

	if (entry->count) {
		format_duration(p50, (double)entry->p50_ns);
		format_duration(p99, (double)entry->p99_ns);
	}
	terminal_style(&view->terminal, is_marked ? STYLE_CYAN : STYLE_PLAIN);
	fprintf(out, "%c%7u ", is_marked ? '>' : ' ', entry->network->pid);
	print_padded(out, entry->comm, 15);
	fprintf(out, " %08x %9llu %8.1f %9s %9s ", entry->fingerprint, entry->total, entry->rate,
		p50, p99);
	if (view->height)
		draw_sparkline(view, entry->history, room);
	terminal_style(&view->terminal, STYLE_PLAIN);
	fputc('\n', out);
}

static void draw_networks(const struct view *view, struct network_tally *const *list, int count,
			  int selected)
{
	line(view, STYLE_BOLD, "%8s %-15s %-8s %9s %8s %9s %9s%s", "PID", "COMMAND", "NETWORK",
	     "TOTAL", "RATE/s", "P50", "P99", view->height ? " RECENT" : "");
	for (int i = 0; i < count; i++)
		draw_network(view, list[i], view->height && i == selected);
	if (!count)
		line(view, STYLE_DIM, "No network has run yet, or all have ended.");
}

/* Between windows, the layers that are shown grow old. */
static void draw_sampling(const struct view *view, const struct network_tally *entry)
{
	if (!entry->layers_count)
		line(view, STYLE_YELLOW, "sampled %s: %08x has no layer times yet", view->sampling,
		     entry->fingerprint);
	else
		line(view, STYLE_YELLOW,
		     "sampled %s: layers of %08x cover %llu inference%s, %.1f s ago",
		     view->sampling, entry->fingerprint, entry->layers_count,
		     plural(entry->layers_count),
		     (double)(view->tally->opened_ns - entry->layers_closed_ns) / NSEC_PER_SEC);
}

static bool has_sampled_layers(const struct network_tally *entry)
{
	return entry->network->sampling && entry->network->nr_layers;
}

static void draw_layer(const struct view *view, const struct hot_layer *hot)
{
	const struct layer *layer = &hot->owner->network->layers[hot->index];
	double total = (double)time_of(hot)->total_ns;
	FILE *out = view->terminal.out;
	char mean[UNIT_TEXT_SIZE];

	fprintf(out, "%8u %08x %5.1f%% %9s ", hot->owner->network->pid, hot->owner->fingerprint,
		100 * (double)time_of(hot)->own_ns / (double)max(hot->owner->layers_busy_ns, 1),
		format_duration(mean, total / (double)time_of(hot)->executions));
	print_padded(out, layer->op, 19);
	fputc(' ', out);
	print_fitted(out, layer->name, view->terminal.width - LAYER_WIDTH);
	fputc('\n', out);
}

/* Fills exactly @room lines below its heading on a screen, and at most that elsewhere. */
static int draw_layers(struct view *view, struct network_tally *const *list, int count, int room)
{
	struct hot_layer *layers;
	size_t capacity = 1;
	int found = 0, first = 0;

	for (int i = 0; i < count; i++)
		capacity += list[i]->network->nr_layers;
	layers = calloc(capacity, sizeof(*layers));
	if (!layers)
		return fail_no_memory();
	for (int i = 0; i < count; i++)
		for (u32 j = 0; j < list[i]->network->nr_layers; j++)
			if (list[i]->layers[j].shown.executions &&
			    (list[i]->count || view->shows_layers))
				layers[found++] = (struct hot_layer){ list[i], j };
	qsort(layers, found, sizeof(*layers), compare_layers);
	if (view->shows_layers)
		first = view->first_layer = max(min(view->first_layer, found - room), 0);
	if (found || view->height)
		line(view, STYLE_BOLD, "%8s %-8s %6s %9s %-19s %s", "PID", "NETWORK", "SHARE",
		     "MEAN", "OPERATOR", view->sampling ? "LAYER (sampled)" : "LAYER");
	for (int i = first; i < first + room; i++) {
		if (i < found)
			draw_layer(view, &layers[i]);
		else if (view->height)
			fputc('\n', view->terminal.out);
	}
	free(layers);
	return 0;
}

/* The selection follows its network through changes of order. */
static int select_network(struct view *view, struct network_tally *const *list, int count)
{
	int at = 0;

	while (at < count && list[at]->network->id != view->selected_id)
		at++;
	if (at == count) {
		at = 0;
		view->shows_layers = false;
	}
	at = max(min(at + view->move, count - 1), 0);
	view->move = 0;
	if (count)
		view->selected_id = list[at]->network->id;
	return at;
}

static int draw_screen(struct view *view, struct network_tally *const *list, int count)
{
	int selected = select_network(view, list, count), room = max(view->height - FRAME_LINES, 1);
	int shown = view->shows_layers ? 1 : min(count, max(room * 2 / 3, 1));
	int first = count ? max(selected - shown + 1, 0) : 0, err;
	const char *missing = count ? list[selected]->network->missing : NULL;

	draw_networks(view, list + first, shown, selected - first);
	if (count > shown && !view->shows_layers)
		line(view, STYLE_DIM, "and %d more", count - shown);
	else if (count && has_sampled_layers(list[selected]))
		draw_sampling(view, list[selected]);
	else
		line(view, STYLE_PLAIN, "%s", "");
	line(view, STYLE_DIM, "%s", missing ?: "");
	room = max(room + 1 - max(shown, 1), 0);
	err = view->shows_layers ? draw_layers(view, list + selected, 1, room) :
				   draw_layers(view, list, count, room);
	line(view, STYLE_DIM, "%s",
	     view->shows_layers ? "q quit  Up/Down scroll  Esc back" :
				  "q quit  s sort  Up/Down select  Enter layers");
	return err;
}

static int draw_plain(struct view *view, struct network_tally *const *list, int count)
{
	int err;

	draw_networks(view, list, count, 0);
	for (int i = 0; i < count; i++)
		if (has_sampled_layers(list[i]))
			draw_sampling(view, list[i]);
	err = draw_layers(view, list, count, PLAIN_LAYERS);
	fputc('\n', view->terminal.out);
	return err;
}

int view_draw(struct view *view)
{
	struct network_tally **list = calloc(view->tally->networks.count + 1, sizeof(void *));
	struct network_tally *entry;
	int count = 0, err;

	if (!list)
		return fail_no_memory();
	hashmap_for_each(&view->tally->networks, entry)
		list[count++] = entry;
	qsort_r(list, count, sizeof(void *), compare_networks, &view->sort);
	draw_summary(view);
	err = view->height ? draw_screen(view, list, count) : draw_plain(view, list, count);
	free(list);
	return err;
}
