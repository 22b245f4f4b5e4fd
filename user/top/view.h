/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What top shows of a tally, and the keys that change it. */
#ifndef NNSNOOP_TOP_VIEW_H
#define NNSNOOP_TOP_VIEW_H

#include "report/terminal.h"
#include "top/tally.h"

enum sort_key {
	SORT_TIME,
	SORT_RATE,
	SORT_P50,
	SORT_P99,
	SORT_PID,
	NR_SORT_KEYS,
};

struct view {
	const struct tally *tally;
	const struct capture_totals *totals;
	const char *sampling; /* the schedule, or NULL */
	struct terminal terminal;
	int height; /* 0 for plain intervals */
	u64 elapsed_ns;
	const char *notice;

	enum sort_key sort;
	u64 selected_id;
	int move;	   /* rows to go down at the next drawing */
	bool shows_layers; /* of the selected network alone */
	int first_layer;
};

extern const char *const sort_names[NR_SORT_KEYS];

void view_press(struct view *view, int key);
int view_draw(struct view *view);

#endif
