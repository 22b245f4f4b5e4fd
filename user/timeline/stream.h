/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An outgoing stream: allocates GUIDs and packs messages into packets. The first failure of the
 * output sticks in @error and later messages are dropped, so callers check once per record.
 */
#ifndef NNSNOOP_TIMELINE_STREAM_H
#define NNSNOOP_TIMELINE_STREAM_H

#include "timeline/format.h"
#include "timeline/label.h"
#include "timeline/writer.h"

/*
 * A large write costs the kernel half as much a byte, but is all lost if the disk fills. So
 * batches grow with the stream, to an eighth of what it has written.
 */
#define MIN_BATCH_SIZE (32ULL << 10)
#define MAX_BATCH_SIZE (1ULL << 20)

struct stream {
	struct packet_output *output;
	int error;
	bool has_spilled; /* the buffer filled since the last flush */
	u64 written;
	u64 batch_size;
	u64 last_guid;
	u64 words[NR_WORDS];
	u64 event_classes[NR_WORDS];
	u8 *packet; /* the open one, whose header is written when it closes */
	u8 *end;
	u8 buffer[2 * MAX_BATCH_SIZE];
};

/* Queues the metadata, the directories and the words. @stream must be zeroed. */
void stream_start(struct stream *stream, struct packet_output *output, u32 pid,
		  const char *process_name);
int stream_flush(struct stream *stream);
/* Flushes if a batch is due. Between records is where the output can end if the disk fills. */
int stream_end_record(struct stream *stream);

/* Returns the new entity's GUID. */
u64 stream_entity(struct stream *stream);
void stream_type(struct stream *stream, u64 entity, enum word type);
/* Says nothing if @text is NULL. */
void stream_text(struct stream *stream, u64 entity, enum word attribute, const char *text);
void stream_number(struct stream *stream, u64 entity, enum word attribute, u64 number);
void stream_retain(struct stream *stream, u64 head, u64 tail, enum word attribute);
void stream_event(struct stream *stream, u64 entity, enum word event_class, u64 time_ns, u32 tid);
/* An execution of @workload in @inference, with its start event. Returns its GUID. */
u64 stream_begin_execution(struct stream *stream, u64 inference, u64 workload, u64 time_ns,
			   u32 tid);

#endif
