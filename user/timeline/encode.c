// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/encode.h"

#include "timeline/label.h"

#define VERSION_1_0_0	 (1U << 22)
#define MAX_PROCESS_NAME 60

static u8 *put_string(u8 *at, const char *text, size_t length)
{
	at = put_u32(at, length + 1);
	memcpy(at, text, length);
	memset(at + length, 0, padded_size(length) - length);
	return at + padded_size(length);
}

u8 *encode_packet_header(u8 *at, enum packet_type type, size_t payload_size)
{
	return put_u32(put_u32(at, type), payload_size);
}

static u8 *finish_packet(u8 *packet, enum packet_type type, u8 *end)
{
	encode_packet_header(packet, type, end - packet - PACKET_HEADER_SIZE);
	return end;
}

/* The packets that Arm NN lists, including those it receives: gatord insists on some of each. */
static u8 *put_version_table(u8 *at)
{
	static const u32 types[] = {
		0x00000000, 0x00010000, 0x00020000, 0x00030000, 0x00040000, 0x00050000, 0x00060000,
		0x00070000, 0x0c000000, 0x0c080000, 0x0c090000, 0x04000000, 0x04010000,
	};

	at = put_u32(at, ARRAY_SIZE(types) << 16);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		at = put_u32(put_u32(at, types[i]), VERSION_1_0_0);
	return at;
}

u8 *encode_metadata(u8 *at, u32 pid, const char *process_name)
{
	char name[MAX_PROCESS_NAME + 1] = "";
	const char *strings[] = { "ArmNN", "", SOFTWARE_NAME " " NNSNOOP_VERSION, name };
	u8 *payload = at + PACKET_HEADER_SIZE, *field = payload;
	u8 *pool = payload + METADATA_FIXED_SIZE;

	if (process_name)
		label_escape(name, MAX_PROCESS_NAME, &process_name);
	field = put_u32(field, METADATA_MAGIC);
	field = put_u32(field, VERSION_1_0_0);
	field = put_u32(field, MAX_PACKET_SIZE);
	field = put_u32(field, pid);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		field = put_u32(field, pool - payload);
		pool = mempcpy(pool, strings[i], strlen(strings[i]) + 1);
	}
	field = put_u32(field, pool - payload);
	put_u32(field, 0);
	return finish_packet(at, PACKET_METADATA, put_version_table(pool));
}

/* No devices, counter sets or categories: three empty tables that start where the payload ends. */
u8 *encode_counter_directory(u8 *at)
{
	const size_t tables = 3, size = tables * 2 * sizeof(u32);

	at = encode_packet_header(at, PACKET_COUNTER_DIRECTORY, size);
	for (size_t i = 0; i < tables; i++)
		at = put_u32(put_u32(at, 0), size);
	return at;
}

u8 *encode_message_directory(u8 *at)
{
	static const char *const declarations[NR_MESSAGE_TYPES][4] = {
		{ "declareLabel", "declare label", "ps", "guid,value" },
		{ "declareEntity", "declare entity", "p", "guid" },
		{ "declareEventClass", "declare event class", "pp", "guid,nameGuid" },
		{ "declareRelationship", "declare relationship", "Ipppp",
		  "relationshipType,relationshipGuid,headGuid,tailGuid,attributeGuid" },
		{ "declareEvent", "declare event", "@tp", "timestamp,threadId,eventGuid" },
	};
	u8 *end = at + PACKET_HEADER_SIZE;

	*end++ = STREAM_VERSION;
	*end++ = GUID_WIDTH;
	*end++ = THREAD_ID_WIDTH;
	end = put_u32(end, NR_MESSAGE_TYPES);
	for (u32 type = 0; type < NR_MESSAGE_TYPES; type++) {
		end = put_u32(end, type);
		for (size_t i = 0; i < ARRAY_SIZE(declarations[type]); i++)
			end = put_string(end, declarations[type][i], strlen(declarations[type][i]));
	}
	/* Arm NN drops the last NUL and its padding, and its consumers have seen no other form. */
	return finish_packet(at, PACKET_MESSAGE_DIRECTORY, end - sizeof(u32));
}

u8 *encode_label(u8 *at, u64 guid, const char *text, size_t length)
{
	return put_string(put_u64(put_u32(at, MESSAGE_LABEL), guid), text, length);
}
