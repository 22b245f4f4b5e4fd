/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The top layer of reading: a source that rebuilds the model from a capture, in one pass. */
#ifndef NNSNOOP_TIMELINE_READER_H
#define NNSNOOP_TIMELINE_READER_H

#include "model/model.h"

struct read_summary {
	bool cut;	 /* the capture ends too soon; all before the cut was passed on */
	u64 stray_links; /* skipped, because an end of theirs is undeclared or of the wrong kind */
	u64 unplaced;	 /* executions left out, because their layer cannot be told */
};

/*
 * A network reaches @sink ahead of its first inference, and a binding layer gets its backend
 * when it first runs. What is open when a stream ends is passed on as unfinished.
 */
int timeline_read_fd(int fd, struct sink *sink, struct read_summary *summary);

/* The same for a file, or "-" for standard input, with a notice for what the summary holds. */
int timeline_read(const char *path, struct sink *sink);

struct visitor;

/* Likewise, but passes on packets and messages as they are. */
int timeline_visit(const char *path, struct visitor *visitor, bool *cut);

#endif
