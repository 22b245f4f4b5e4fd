// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/table.h"

#include <string.h>

#include "util/units.h"

#define GAP	  2
#define CELL_SIZE 96
#define BAR_WIDTH 20

enum column {
	COLUMN_SHARE,
	COLUMN_BAR,
	COLUMN_TOTAL,
	COLUMN_MEAN,
	COLUMN_P50,
	COLUMN_P99,
	COLUMN_MAX,
	COLUMN_COUNT,
	COLUMN_LAYERS,
	COLUMN_TID,
	COLUMN_OPERATOR,
	COLUMN_BACKEND,
	COLUMN_SHAPE,
	COLUMN_NAME, /* last, so that no length of it disturbs the others */
	NR_COLUMNS,
};

#define FIRST_TEXT_COLUMN COLUMN_OPERATOR

static const char *const titles[] = {
	[COLUMN_SHARE] = "SHARE",	[COLUMN_BAR] = "",
	[COLUMN_TOTAL] = "TOTAL",	[COLUMN_MEAN] = "MEAN",
	[COLUMN_P50] = "P50",		[COLUMN_P99] = "P99",
	[COLUMN_MAX] = "MAX",		[COLUMN_COUNT] = "COUNT",
	[COLUMN_LAYERS] = "LAYERS",	[COLUMN_TID] = "TID",
	[COLUMN_OPERATOR] = "OPERATOR", [COLUMN_BACKEND] = "BACKEND",
	[COLUMN_SHAPE] = "SHAPE",
};

static const char *const name_titles[] = {
	[GROUP_BY_LAYER] = "LAYER",	[GROUP_BY_OPERATOR] = "OPERATOR",
	[GROUP_BY_BACKEND] = "BACKEND", [GROUP_BY_THREAD] = "THREAD",
	[GROUP_BY_ROLE] = "ROLE",	[GROUP_BY_BLOCK] = "BLOCK",
};

/* Who gets room first. A claim is for this width or all that the column needs, if that is less. */
static const struct claim {
	enum column column;
	int width;
} claims[] = {
	{ COLUMN_NAME, 12 },
	{ COLUMN_SHARE, CELL_SIZE },
	{ COLUMN_MEAN, CELL_SIZE },
	{ COLUMN_TID, CELL_SIZE },
	{ COLUMN_OPERATOR, 13 },
	{ COLUMN_BAR, 4 },
	{ COLUMN_NAME, 16 },
	{ COLUMN_BACKEND, 8 },
	{ COLUMN_SHAPE, 13 },
	{ COLUMN_NAME, 24 },
	{ COLUMN_OPERATOR, 24 },
	{ COLUMN_TOTAL, CELL_SIZE },
	{ COLUMN_P99, CELL_SIZE },
	{ COLUMN_COUNT, CELL_SIZE },
	{ COLUMN_LAYERS, CELL_SIZE },
	{ COLUMN_BAR, 10 },
	{ COLUMN_NAME, 48 },
	{ COLUMN_P50, CELL_SIZE },
	{ COLUMN_MAX, CELL_SIZE },
	{ COLUMN_SHAPE, 24 },
	{ COLUMN_BACKEND, 24 },
	{ COLUMN_OPERATOR, 40 },
	{ COLUMN_NAME, UNLIMITED_WIDTH },
	{ COLUMN_BAR, BAR_WIDTH },
};

struct table {
	const struct terminal *terminal;
	const struct network_stats *entry;
	const struct groups *groups;
	int needed[NR_COLUMNS]; /* 0 if no row has a value */
	int widths[NR_COLUMNS]; /* 0 if left out */
};

/* The first output, or what an output layer takes: "Float32[1,8,3] Float32[4]" gives "1x8x3". */
static const char *format_shape(char *cell, const struct layer *layer)
{
	const char *tensors = layer->outputs && *layer->outputs ? layer->outputs : layer->inputs;
	const char *open = tensors ? strchr(tensors, '[') : NULL;

	if (!open)
		return NULL;
	snprintf(cell, CELL_SIZE, "%.*s", (int)strcspn(open + 1, "]"), open + 1);
	for (char *comma = cell; (comma = strchr(comma, ','));)
		*comma = 'x';
	return *cell ? cell : "scalar";
}

static const char *format_count(char *cell, u64 count)
{
	snprintf(cell, CELL_SIZE, "%llu", count);
	return cell;
}

/* NULL if the row has no such value. */
static const char *cell_text(const struct table *table, const struct group *row, enum column column,
			     char cell[CELL_SIZE])
{
	switch (column) {
	case COLUMN_SHARE:
		snprintf(cell, CELL_SIZE, "%.1f%%", 100 * group_share(row, table->entry));
		return cell;
	case COLUMN_TOTAL:
		return format_duration(cell, (double)row->timing.total_ns);
	case COLUMN_MEAN:
		return format_duration(cell, timing_mean(&row->timing));
	case COLUMN_P50:
		return format_duration(cell, (double)timing_percentile(&row->timing, 50));
	case COLUMN_P99:
		return format_duration(cell, (double)timing_percentile(&row->timing, 99));
	case COLUMN_MAX:
		return format_duration(cell, (double)row->timing.max_ns);
	case COLUMN_COUNT:
		return format_count(cell, row->timing.count);
	case COLUMN_LAYERS:
		return row->nr_layers && !row->layer ? format_count(cell, row->nr_layers) : NULL;
	case COLUMN_TID:
		if (table->groups->by != GROUP_BY_THREAD)
			return NULL;
		return row->tid == OTHER_THREADS ? "others" : format_count(cell, row->tid);
	case COLUMN_OPERATOR:
		return row->layer ? row->layer->op : NULL;
	case COLUMN_BACKEND:
		return row->layer ? row->layer->backend : NULL;
	case COLUMN_SHAPE:
		return row->layer ? format_shape(cell, row->layer) : NULL;
	case COLUMN_NAME:
		return row->name && *row->name ? row->name : "-";
	default:
		return NULL;
	}
}

static const char *title(const struct table *table, enum column column)
{
	if (column == COLUMN_NAME && table->groups->by == GROUP_BY_LAYER &&
	    is_span_network(table->entry->network))
		return "FUNCTION";
	return column == COLUMN_NAME ? name_titles[table->groups->by] : titles[column];
}

static void measure(struct table *table, size_t nr_rows)
{
	for (enum column column = 0; column < NR_COLUMNS; column++) {
		int *needed = &table->needed[column], least = text_columns(title(table, column));

		for (size_t i = 0; i < nr_rows; i++) {
			char cell[CELL_SIZE];
			const char *text = cell_text(table, &table->groups->rows[i], column, cell);
			int width = text ? text_columns(text) : -1;

			if (width >= 0)
				*needed = max(*needed, max(width, least));
		}
	}
	table->needed[COLUMN_BAR] = BAR_WIDTH;
}

/* A column appears only with its whole first claim; later ones take what there is. */
static void share_out(struct table *table)
{
	int room = table->terminal->width;

	for (size_t i = 0; i < ARRAY_SIZE(claims); i++) {
		int *width = &table->widths[claims[i].column];
		int wanted = min(claims[i].width, table->needed[claims[i].column]);

		if (*width) {
			int more = min(wanted - *width, room);

			*width += more;
			room -= more;
		} else if (wanted && wanted + GAP <= room) {
			*width = wanted;
			room -= wanted + GAP;
		}
	}
}

static void print_cell(const struct table *table, enum column column, const char *text)
{
	FILE *out = table->terminal->out;

	if (column == COLUMN_NAME)
		print_fitted(out, text, table->widths[column]);
	else if (column >= FIRST_TEXT_COLUMN)
		print_padded(out, text, table->widths[column]);
	else
		fprintf(out, "%*s", table->widths[column], text);
}

/* Bars are relative to the first row. */
static void print_bar(const struct table *table, const struct group *row)
{
	u64 longest_ns = max(table->groups->rows[0].timing.own_ns, 1);

	terminal_style(table->terminal, STYLE_CYAN);
	terminal_bar(table->terminal, (double)row->timing.own_ns / (double)longest_ns,
		     table->widths[COLUMN_BAR]);
	terminal_style(table->terminal, STYLE_PLAIN);
}

/* Without a row, prints the titles. */
static void print_cells(const struct table *table, const struct group *row)
{
	for (enum column column = 0; column < NR_COLUMNS; column++) {
		char cell[CELL_SIZE];

		if (!table->widths[column])
			continue;
		fprintf(table->terminal->out, "%*s", GAP, "");
		if (!row)
			print_cell(table, column, title(table, column));
		else if (column == COLUMN_BAR)
			print_bar(table, row);
		else
			print_cell(table, column, cell_text(table, row, column, cell) ?: "-");
	}
}

void print_table(const struct terminal *terminal, const struct network_stats *entry,
		 const struct groups *groups, size_t nr_rows)
{
	struct table table = { .terminal = terminal, .entry = entry, .groups = groups };

	measure(&table, nr_rows);
	share_out(&table);
	terminal_style(terminal, STYLE_BOLD);
	print_cells(&table, NULL);
	terminal_style(terminal, STYLE_PLAIN);
	fputc('\n', terminal->out);
	for (size_t i = 0; i < nr_rows; i++) {
		print_cells(&table, &groups->rows[i]);
		fputc('\n', terminal->out);
	}
}
