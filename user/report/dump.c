// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/dump.h"

#include <string.h>

#include "report/terminal.h"
#include "timeline/label_table.h"
#include "timeline/reader.h"
#include "util/error.h"
#include "util/units.h"

struct dumper {
	struct visitor visitor;
	struct label_table labels;
	FILE *out;
	FILE *tables[NR_MESSAGE_TYPES]; /* temporary files, since a pipe can be read only once */
};

static const struct {
	const char *name;
	const char *title;
	const char *columns;
} kinds[NR_MESSAGE_TYPES] = {
	{ "label", "Labels", "TEXT" },
	{ "entity", "Entities", NULL },
	{ "event class", "Event classes", "NAME" },
	{ "relationship", "Relationships", "TYPE       HEAD -> TAIL (ATTRIBUTE)" },
	{ "event", "Events", "TIME, THREAD" },
};

static void print_quoted(FILE *out, const char *text)
{
	fputc('"', out);
	while (*text) {
		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		print_character(out, &text);
	}
	fputc('"', out);
}

static void print_reference(const struct dumper *dumper, FILE *out, u64 guid)
{
	const struct label *label = label_table_get(&dumper->labels, guid);

	if (label)
		print_quoted(out, label->text);
	else
		fprintf(out, "0x%llx", guid);
}

static void print_link(const struct dumper *dumper, FILE *out, const struct message *message)
{
	static const char *const types[] = { "retention", "execution", "data", "label" };

	if (message->link.type < ARRAY_SIZE(types))
		fprintf(out, "%-9s  ", types[message->link.type]);
	else
		fprintf(out, "%-9u  ", message->link.type);
	print_reference(dumper, out, message->link.head);
	fputs(" -> ", out);
	print_reference(dumper, out, message->link.tail);
	if (!message->link.attribute)
		return;
	fputs(" (", out);
	print_reference(dumper, out, message->link.attribute);
	fputc(')', out);
}

static void print_fields(const struct dumper *dumper, FILE *out, const struct message *message)
{
	fprintf(out, kinds[message->type].columns ? "0x%-16llx  " : "0x%llx", message->guid);
	if (message->type == MESSAGE_LABEL)
		print_quoted(out, message->label);
	else if (message->type == MESSAGE_EVENT_CLASS)
		print_reference(dumper, out, message->legacy ? message->guid : message->class_name);
	else if (message->type == MESSAGE_LINK)
		print_link(dumper, out, message);
	else if (message->type == MESSAGE_EVENT)
		fprintf(out, "%llu ns, thread %llu", message->event.time_ns, message->event.thread);
	fputc('\n', out);
}

static int fail_output(void)
{
	return fail(errno, "cannot write the dump: %s", strerror(errno));
}

static int dump_message(struct visitor *visitor, const struct message *message)
{
	struct dumper *dumper = container_of(visitor, struct dumper, visitor);
	FILE *table = dumper->tables[message->type], *out = table ?: dumper->out;
	int err = 0;

	if (message->type == MESSAGE_LABEL) {
		if (table && label_table_get(&dumper->labels, message->guid))
			return 0;
		err = label_table_add(&dumper->labels, message->guid, message->label);
	} else if (message->type == MESSAGE_EVENT_CLASS) {
		err = label_table_add_class(&dumper->labels, message);
	}
	fprintf(out, "%10llu  ", message->offset);
	if (!table)
		fprintf(out, "  %-12s  ", kinds[message->type].name);
	print_fields(dumper, out, message);
	return ferror(out) ? fail_output() : err;
}

static const char *packet_name(u32 type)
{
	switch (type) {
	case PACKET_METADATA:
		return "stream metadata";
	case PACKET_COUNTER_DIRECTORY:
		return "counter directory";
	case PACKET_MESSAGE_DIRECTORY:
		return "message directory";
	case PACKET_MESSAGES:
		return "messages";
	default:
		if (!is_control_or_counter_packet(type))
			return "unknown";
		return type >> 26 ? "counter values" : "control";
	}
}

static int list_packet(struct visitor *visitor, const struct packet *packet)
{
	fprintf(container_of(visitor, struct dumper, visitor)->out,
		"%10llu  packet 0x%08x: %s, %u byte%s%s\n", packet->offset, packet->type,
		packet_name(packet->type), packet->size, plural(packet->size),
		packet->cut ? ", cut short" : "");
	return 0;
}

static int start_stream(struct visitor *visitor, const struct metadata *metadata)
{
	label_table_clear(&container_of(visitor, struct dumper, visitor)->labels);
	return 0;
}

static int list_metadata(struct visitor *visitor, const struct metadata *metadata)
{
	FILE *out = container_of(visitor, struct dumper, visitor)->out;

	fprintf(out, "%14spid %u, process ", "", metadata->pid);
	print_quoted(out, metadata->process_name);
	fputs(", software ", out);
	print_quoted(out, metadata->software);
	fputc('\n', out);
	return start_stream(visitor, metadata);
}

static int list_directory(struct visitor *visitor, const struct dialect *dialect)
{
	struct dumper *dumper = container_of(visitor, struct dumper, visitor);

	fprintf(dumper->out, "%14s%u-byte thread ids, relationships %s attributes\n", "",
		dialect->thread_id_width, dialect->legacy ? "without" : "with");
	return dialect->legacy ? label_table_assume_words(&dumper->labels) : 0;
}

static int dump(struct dumper *dumper, const char *path)
{
	bool cut;
	int err = timeline_visit(path, &dumper->visitor, &cut);

	label_table_clear(&dumper->labels);
	return err;
}

int dump_listing(const char *path, FILE *out)
{
	struct dumper dumper = {
		.visitor = { list_packet, list_metadata, list_directory, dump_message },
		.out = out,
	};

	return dump(&dumper, path);
}

static int print_table(FILE *out, enum message_type type, FILE *rows)
{
	char chunk[BUFSIZ];
	size_t size;

	if (fseek(rows, 0, SEEK_SET))
		return fail_output();
	fprintf(out, "%s%s\n%10s  GUID", type ? "\n" : "", kinds[type].title, "OFFSET");
	if (kinds[type].columns)
		fprintf(out, "%16s%s", "", kinds[type].columns);
	fputc('\n', out);
	do {
		size = fread(chunk, 1, sizeof(chunk), rows);
		if (ferror(rows) || fwrite(chunk, 1, size, out) != size)
			return fail_output();
	} while (size == sizeof(chunk));
	return 0;
}

int dump_tables(const char *path, FILE *out)
{
	struct dumper dumper = { .visitor = { .metadata = start_stream, .message = dump_message } };
	int err = 0;

	for (int type = 0; type < NR_MESSAGE_TYPES && !err; type++) {
		dumper.tables[type] = tmpfile();
		if (!dumper.tables[type])
			err = fail(errno, "cannot create a file in " P_tmpdir ": %s; omit --tables",
				   strerror(errno));
	}
	err = err ?: dump(&dumper, path);
	for (int type = 0; type < NR_MESSAGE_TYPES && dumper.tables[type]; type++) {
		err = err ?: print_table(out, type, dumper.tables[type]);
		fclose(dumper.tables[type]);
	}
	return err;
}
