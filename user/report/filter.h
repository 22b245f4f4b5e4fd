/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink in front of another, which passes on a selection from one source after another. */
#ifndef NNSNOOP_REPORT_FILTER_H
#define NNSNOOP_REPORT_FILTER_H

#include <sys/types.h>

#include "model/model.h"
#include "util/hashmap.h"

#define MAX_SELECTED_PIDS 256

/* A zeroed struct selects everything. */
struct selection {
	pid_t pids[MAX_SELECTED_PIDS];
	size_t nr_pids;
	/* Inferences that begin in [from, to), counted from the first time the source gives. */
	u64 from_ns;
	u64 to_ns; /* 0 for no end */
	u64 skip;  /* each network's first inferences, whether in that window or not */
};

struct filter {
	struct sink sink;
	struct sink *next;
	const struct selection *selection;
	struct hashmap skipped; /* counts, by network id */
	u64 origin_ns;
	u64 id_offset;
	u64 highest_id;
	u64 nr_passed; /* inferences */
	u64 nr_rejected;
};

void filter_init(struct filter *filter, const struct selection *selection, struct sink *next);
/* Call after each source. The next has its own clock, and its networks get ids not yet used. */
void filter_end_source(struct filter *filter);

#endif
