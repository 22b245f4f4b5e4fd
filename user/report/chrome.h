/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that writes the Trace Event JSON which Perfetto and Chrome's DevTools open. */
#ifndef NNSNOOP_REPORT_CHROME_H
#define NNSNOOP_REPORT_CHROME_H

#include <stdio.h>

#include "model/model.h"
#include "report/overlap.h"
#include "util/hashmap.h"

struct chrome_trace {
	struct sink sink;
	struct overlap overlap;
	FILE *out;
	u64 nr_events;
	u64 nr_networks;
	struct hashmap numbers; /* by id, each live network's place in order of appearance */
};

void chrome_trace_init(struct chrome_trace *trace, FILE *out);
/* Closes the document. Nothing is written before the first event, or this call. */
void chrome_trace_finish(struct chrome_trace *trace);
void chrome_trace_clear(struct chrome_trace *trace);

#endif
