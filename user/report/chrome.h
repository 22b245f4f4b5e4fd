/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that writes the Trace Event JSON which Perfetto and Chrome's DevTools open. */
#ifndef NNSNOOP_REPORT_CHROME_H
#define NNSNOOP_REPORT_CHROME_H

#include <stdio.h>

#include "model/model.h"
#include "report/overlap.h"

struct chrome_trace {
	struct sink sink;
	struct overlap overlap;
	FILE *out;
	u64 nr_events;
};

void chrome_trace_init(struct chrome_trace *trace, FILE *out);
/* Closes the document. Nothing is written before the first event, or this call. */
void chrome_trace_finish(struct chrome_trace *trace);
void chrome_trace_clear(struct chrome_trace *trace);

#endif
