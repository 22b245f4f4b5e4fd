// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/stream.h"

#include <stdio.h>

#include "timeline/encode.h"

static void open_packet(struct stream *stream, u8 *at)
{
	stream->packet = at;
	stream->end = at + PACKET_HEADER_SIZE;
}

/* Returns the end of the whole packets in the buffer. */
static u8 *close_packet(struct stream *stream)
{
	size_t size = stream->end - stream->packet - PACKET_HEADER_SIZE;

	if (!size)
		return stream->packet;
	encode_packet_header(stream->packet, PACKET_MESSAGES, size);
	return stream->end;
}

static void write_buffer(struct stream *stream)
{
	size_t size = close_packet(stream) - stream->buffer;

	if (size && !stream->error)
		stream->error = stream->output->write(stream->output, stream->buffer, size);
	stream->has_spilled = true;
	stream->written += size;
	stream->batch_size =
		min(max(stream->written / 8, MIN_BATCH_SIZE),
		    stream->output->takes_large_writes ? MAX_BATCH_SIZE : MIN_BATCH_SIZE);
	open_packet(stream, stream->buffer);
}

static void next_packet(struct stream *stream)
{
	if (stream->buffer + 2 * stream->batch_size - stream->end < MAX_PACKET_SIZE)
		write_buffer(stream);
	else
		open_packet(stream, close_packet(stream));
}

static inline u8 *reserve(struct stream *stream, size_t size)
{
	if (stream->end - stream->packet + size > MAX_PACKET_SIZE)
		next_packet(stream);
	stream->end += size;
	return stream->end - size;
}

static u64 declare_label(struct stream *stream, const char *text, size_t length)
{
	u64 guid = static_guid(text, length);

	encode_label(reserve(stream, LABEL_HEADER_SIZE + padded_size(length)), guid, text, length);
	return guid;
}

static void declare_words(struct stream *stream, enum word first, enum word last)
{
	for (enum word word = first; word <= last; word++) {
		const char *text = word_text(word);

		stream->words[word] = declare_label(stream, text, strlen(text));
		stream->event_classes[word] = word_event_class(word);
		if (stream->event_classes[word])
			encode_event_class(reserve(stream, EVENT_CLASS_SIZE),
					   stream->event_classes[word], stream->words[word]);
	}
	next_packet(stream);
}

void stream_start(struct stream *stream, struct packet_output *output, u32 pid,
		  const char *process_name)
{
	u8 *at = encode_metadata(stream->buffer, pid, process_name);

	stream->output = output;
	stream->batch_size = MIN_BATCH_SIZE;
	open_packet(stream, encode_message_directory(encode_counter_directory(at)));
	declare_words(stream, WORD_NAME, WORD_END_OF_LIFE);
	declare_words(stream, WORD_END_OF_LIFE + 1, NR_WORDS - 1);
}

int stream_flush(struct stream *stream)
{
	write_buffer(stream);
	stream->has_spilled = false;
	if (!stream->error)
		stream->error = stream->output->flush(stream->output);
	return stream->error;
}

int stream_end_record(struct stream *stream)
{
	if (stream->end < stream->buffer + stream->batch_size && !stream->has_spilled)
		return stream->error;
	return stream_flush(stream);
}

static void declare_link(struct stream *stream, enum link_type type, u64 head, u64 tail,
			 u64 attribute)
{
	encode_link(reserve(stream, LINK_SIZE), type, ++stream->last_guid, head, tail, attribute);
}

u64 stream_entity(struct stream *stream)
{
	encode_entity(reserve(stream, ENTITY_SIZE), ++stream->last_guid);
	return stream->last_guid;
}

void stream_type(struct stream *stream, u64 entity, enum word type)
{
	declare_link(stream, LINK_LABEL, entity, stream->words[type], stream->words[WORD_TYPE]);
}

void stream_text(struct stream *stream, u64 entity, enum word attribute, const char *text)
{
	char piece[MAX_LABEL_LENGTH];

	if (!text)
		return;
	do {
		size_t length = label_escape(piece, sizeof(piece), &text);
		u64 label = declare_label(stream, piece, length);

		declare_link(stream, LINK_LABEL, entity, label, stream->words[attribute]);
		attribute = WORD_CONTINUED;
	} while (*text);
}

void stream_number(struct stream *stream, u64 entity, enum word attribute, u64 number)
{
	char text[sizeof("18446744073709551615")];

	snprintf(text, sizeof(text), "%llu", number);
	stream_text(stream, entity, attribute, text);
}

void stream_retain(struct stream *stream, u64 head, u64 tail, enum word attribute)
{
	declare_link(stream, LINK_RETENTION, head, tail, stream->words[attribute]);
}

void stream_event(struct stream *stream, u64 entity, enum word event_class, u64 time_ns, u32 tid)
{
	u8 *at = reserve(stream, EVENT_SIZE + LINK_SIZE);
	u64 event = stream->last_guid + 1;

	at = encode_event(at, time_ns, tid, event);
	encode_link(at, LINK_EXECUTION, event + 1, entity, event,
		    stream->event_classes[event_class]);
	stream->last_guid = event + 1;
}

/* Nearly all of a capture is these, so they are encoded in one go. */
u64 stream_begin_execution(struct stream *stream, u64 inference, u64 workload, u64 time_ns, u32 tid)
{
	u8 *at = reserve(stream, ENTITY_SIZE + 4 * LINK_SIZE + EVENT_SIZE);
	const u64 *words = stream->words;
	u64 guid = stream->last_guid + 1;

	at = encode_entity(at, guid);
	at = encode_link(at, LINK_LABEL, guid + 1, guid, words[WORD_WORKLOAD_EXECUTION],
			 words[WORD_TYPE]);
	at = encode_link(at, LINK_RETENTION, guid + 2, inference, guid, words[WORD_CHILD]);
	at = encode_link(at, LINK_RETENTION, guid + 3, workload, guid, words[WORD_EXECUTION_OF]);
	at = encode_event(at, time_ns, tid, guid + 4);
	encode_link(at, LINK_EXECUTION, guid + 5, guid, guid + 4,
		    stream->event_classes[WORD_START_OF_LIFE]);
	stream->last_guid = guid + 5;
	return guid;
}
