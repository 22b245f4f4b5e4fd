/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that encodes the model as one timeline stream. */
#ifndef NNSNOOP_TIMELINE_WRITER_H
#define NNSNOOP_TIMELINE_WRITER_H

#include "model/model.h"

/* Where a stream goes. Both calls return 0, or a negative errno after fail(). */
struct packet_output {
	/* @data is always a run of whole packets. */
	int (*write)(struct packet_output *output, const void *data, size_t size);
	/* What was written so far ends with a whole record. */
	int (*flush)(struct packet_output *output);
	bool takes_large_writes;
};

struct timeline_writer;

/* Starts the stream; @pid and @process_name go into its metadata. */
int timeline_writer_new(struct packet_output *output, u32 pid, const char *process_name,
			struct timeline_writer **result);
struct sink *timeline_writer_sink(struct timeline_writer *writer);
/* Before the first record: makes @writer use none of the GUIDs that @earlier did. */
void timeline_writer_continue_guids(struct timeline_writer *writer,
				    const struct timeline_writer *earlier);
/* Bytes that the next flush() will pass on. */
size_t timeline_writer_buffered(const struct timeline_writer *writer);
/* Drops whatever the sink's flush() has not passed on. */
void timeline_writer_free(struct timeline_writer *writer);

#endif
