// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/decode.h"

#include "util/error.h"

struct decoder {
	struct visitor *visitor;
	bool has_directory;
	struct dialect dialect;
	u8 sizes[NR_MESSAGE_TYPES]; /* a label's text comes on top */
};

static const char *metadata_string(const struct packet *packet, size_t field)
{
	u32 offset = get_u32(packet->payload + field);

	if (offset >= packet->size || !memchr(packet->payload + offset, 0, packet->size - offset))
		return NULL;
	return (const char *)packet->payload + offset;
}

static int decode_metadata(struct decoder *decoder, const struct packet *packet)
{
	struct visitor *visitor = decoder->visitor;
	struct metadata metadata;

	if (packet->size < METADATA_FIXED_SIZE || get_u32(packet->payload) != METADATA_MAGIC)
		return fail_damaged(packet->offset, "stream metadata is too short or has no magic");
	metadata.pid = get_u32(packet->payload + METADATA_PID);
	metadata.software = metadata_string(packet, METADATA_SOFTWARE);
	metadata.process_name = metadata_string(packet, METADATA_PROCESS_NAME);
	if (!metadata.software || !metadata.process_name)
		return fail_damaged(packet->offset, "a string lies outside the stream metadata");
	return visitor->metadata ? visitor->metadata(visitor, &metadata) : 0;
}

static void set_dialect(struct decoder *decoder, u8 thread_id_width, bool legacy)
{
	size_t absent = legacy ? GUID_WIDTH : 0;

	decoder->has_directory = true;
	decoder->dialect = (struct dialect){ thread_id_width, legacy };
	decoder->sizes[MESSAGE_LABEL] = LABEL_HEADER_SIZE;
	decoder->sizes[MESSAGE_ENTITY] = ENTITY_SIZE;
	decoder->sizes[MESSAGE_EVENT_CLASS] = EVENT_CLASS_SIZE - absent;
	decoder->sizes[MESSAGE_LINK] = LINK_SIZE - absent;
	decoder->sizes[MESSAGE_EVENT] = EVENT_SIZE - THREAD_ID_WIDTH + thread_id_width;
}

static bool has_string(const struct packet *packet, const char *text)
{
	return memmem(packet->payload, packet->size, text, strlen(text) + 1);
}

/* Version numbers never changed with the layout: only the widths and argument types tell. */
static int decode_directory(struct decoder *decoder, const struct packet *packet)
{
	struct visitor *visitor = decoder->visitor;
	const u8 *header = packet->payload;
	bool legacy = has_string(packet, "Ippp");

	if (!legacy && !has_string(packet, "Ipppp"))
		return fail_damaged(packet->offset, "the directory has no known form of link");
	if (header[0] != STREAM_VERSION || header[1] != GUID_WIDTH ||
	    (header[2] != sizeof(u32) && header[2] != sizeof(u64)))
		return fail_damaged(
			packet->offset,
			"no Arm NN has version %u, %u-byte GUIDs and %u-byte thread ids", header[0],
			header[1], header[2]);
	set_dialect(decoder, header[2], legacy);
	return visitor->directory ? visitor->directory(visitor, &decoder->dialect) : 0;
}

/* The size of the message of a known type at @at, which may be more than is @left. */
static u64 message_size(const struct decoder *decoder, const u8 *at, size_t left)
{
	u32 type = get_u32(at);
	u64 size = decoder->sizes[type];

	if (type == MESSAGE_LABEL && size <= left)
		size += (get_u32(at + size - sizeof(u32)) + 3ULL) & ~3ULL;
	return size;
}

static bool messages_fill_packet(const struct decoder *decoder, const struct packet *packet)
{
	const u8 *payload = packet->payload;
	u64 used = 0;

	while (used + sizeof(u32) <= packet->size && get_u32(payload + used) < NR_MESSAGE_TYPES)
		used += message_size(decoder, payload + used, packet->size - used);
	return used == packet->size;
}

/* For some weeks before 20.08, Arm NN wrote the new messages under the old directory. */
static void correct_dialect(struct decoder *decoder, const struct packet *packet)
{
	struct decoder newer = *decoder;

	set_dialect(&newer, decoder->dialect.thread_id_width, false);
	if (!messages_fill_packet(decoder, packet) && messages_fill_packet(&newer, packet))
		*decoder = newer;
}

/* Fills in @message from the @size bytes at @at, which are all of it. */
static int decode_fields(struct message *message, const u8 *at, size_t size)
{
	switch (message->type) {
	case MESSAGE_LABEL:
		if (!memchr(at + LABEL_HEADER_SIZE, 0, size - LABEL_HEADER_SIZE))
			return fail_damaged(message->offset, "a label's text has no end");
		message->guid = get_u64(at + 4);
		message->label = (const char *)at + LABEL_HEADER_SIZE;
		break;
	case MESSAGE_EVENT_CLASS:
		message->guid = get_u64(at + 4);
		message->class_name = message->legacy ? 0 : get_u64(at + 12);
		break;
	case MESSAGE_LINK:
		message->link.type = get_u32(at + 4);
		message->guid = get_u64(at + 8);
		message->link.head = get_u64(at + 16);
		message->link.tail = get_u64(at + 24);
		message->link.attribute = message->legacy ? 0 : get_u64(at + 32);
		break;
	case MESSAGE_EVENT:
		message->event.time_ns = get_u64(at + 4);
		message->event.thread = size == EVENT_SIZE ? get_u32(at + 12) : get_u64(at + 12);
		message->guid = get_u64(at + size - GUID_WIDTH);
		break;
	default:
		message->guid = get_u64(at + 4);
	}
	return 0;
}

static int decode_messages(struct decoder *decoder, const struct packet *packet)
{
	const u8 *at = packet->payload;
	struct message message = { .offset = packet->offset + PACKET_HEADER_SIZE };
	size_t left = packet->size;

	if (!decoder->has_directory)
		return fail_damaged(packet->offset, "messages come before their directory");
	if (decoder->dialect.legacy && !packet->cut)
		correct_dialect(decoder, packet);
	message.legacy = decoder->dialect.legacy;
	while (left >= sizeof(u32)) {
		u32 type = get_u32(at);
		u64 size;
		int err;

		if (type >= NR_MESSAGE_TYPES)
			return fail_damaged(message.offset, "unknown message type %u", type);
		size = message_size(decoder, at, left);
		if (size > left)
			break;
		message.type = type;
		err = decode_fields(&message, at, size);
		if (!err)
			err = decoder->visitor->message(decoder->visitor, &message);
		if (err)
			return err;
		at += size;
		left -= size;
		message.offset += size;
	}
	if (left && !packet->cut)
		return fail_damaged(message.offset, "a message runs past the end of its packet");
	return 0;
}

static int decode_packet(struct decoder *decoder, const struct packet *packet)
{
	struct visitor *visitor = decoder->visitor;
	int err = visitor->packet ? visitor->packet(visitor, packet) : 0;

	if (err)
		return err;
	switch (packet->type) {
	case PACKET_METADATA:
		return packet->cut ? 0 : decode_metadata(decoder, packet);
	case PACKET_MESSAGE_DIRECTORY:
		return packet->cut ? 0 : decode_directory(decoder, packet);
	case PACKET_MESSAGES:
		return decode_messages(decoder, packet);
	default:
		if (!is_control_or_counter_packet(packet->type))
			return fail_damaged(packet->offset, "unknown packet type %#010x",
					    packet->type);
		return 0;
	}
}

int timeline_decode(int fd, struct visitor *visitor, bool *cut)
{
	struct decoder decoder = { .visitor = visitor };
	struct packet_reader *reader;
	struct packet packet;
	int err = packet_reader_new(fd, &reader);

	if (err)
		return err;
	while (!err && (err = packet_reader_next(reader, &packet)) > 0)
		err = decode_packet(&decoder, &packet);
	*cut = packet_reader_was_cut(reader);
	packet_reader_free(reader);
	return err;
}
