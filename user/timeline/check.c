// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/check.h"

#include <stdarg.h>
#include <stdlib.h>

#include "timeline/label_table.h"
#include "timeline/legacy.h"
#include "timeline/reader.h"
#include "util/error.h"
#include "util/text.h"

#define PROBLEMS_SHOWN 100
#define GUIDS_PER_PAGE 64

/* What is known of a GUID takes one byte: 1 + the type of its message, and these flags. */
enum {
	KIND_MASK = 7,
	STARTED = 1 << 3,
	ENDED = 1 << 4,
	IS_NETWORK = 1 << 5,
	IS_STRUCTURE = 1 << 6, /* Arm NN declares it again when its timeline is activated */
	IS_EXECUTION = 1 << 7,
};

/* An event that awaits its link, or the start of an entity that awaits its end. */
struct mark {
	u64 guid;
	u64 offset;
	u64 time_ns;
};

struct checker {
	struct visitor visitor;
	FILE *out;
	bool native;
	u64 nr_messages;
	u64 nr_problems;
	u64 nr_unended;
	struct hashmap pages;
	struct hashmap events;
	struct hashmap starts;
	struct label_table labels;
	struct legacy_links legacy;
};

static const char *const kind_names[NR_MESSAGE_TYPES] = {
	"a label", "an entity", "an event class", "a relationship", "an event",
};

static PRINTF_LIKE(3, 4) void problem(struct checker *checker, u64 offset, const char *format, ...)
{
	va_list args;

	if (++checker->nr_problems > PROBLEMS_SHOWN)
		return;
	fprintf(checker->out, "offset %llu: ", offset);
	va_start(args, format);
	vfprintf(checker->out, format, args);
	va_end(args);
	fputc('\n', checker->out);
}

/* The state of @guid if it was declared as a @kind, or else NULL. */
static u8 *find(const struct checker *checker, u64 guid, enum message_type kind)
{
	u8 *page = hashmap_get(&checker->pages, guid / GUIDS_PER_PAGE);

	if (!page || (page[guid % GUIDS_PER_PAGE] & KIND_MASK) != kind + 1)
		return NULL;
	return &page[guid % GUIDS_PER_PAGE];
}

static bool may_repeat(const struct checker *checker, const struct message *message, u8 state)
{
	if ((state & KIND_MASK) != message->type + 1)
		return false;
	return message->type == MESSAGE_LABEL || message->type == MESSAGE_EVENT_CLASS ||
	       (checker->native && state & IS_STRUCTURE);
}

static int declare(struct checker *checker, const struct message *message)
{
	u8 *state, *page = hashmap_get(&checker->pages, message->guid / GUIDS_PER_PAGE);

	if (!page) {
		page = calloc(GUIDS_PER_PAGE, 1);
		if (!page || hashmap_put(&checker->pages, message->guid / GUIDS_PER_PAGE, page)) {
			free(page);
			return fail_no_memory();
		}
	}
	state = &page[message->guid % GUIDS_PER_PAGE];
	if (!*state)
		*state = message->type + 1;
	else if (!may_repeat(checker, message, *state))
		problem(checker, message->offset, "GUID %#llx is already %s", message->guid,
			kind_names[(*state & KIND_MASK) - 1]);
	return 0;
}

static u8 *require(struct checker *checker, const struct message *message, const char *field,
		   u64 guid, enum message_type kind)
{
	u8 *state = find(checker, guid, kind);
	bool assumed = (kind == MESSAGE_LABEL || kind == MESSAGE_EVENT_CLASS) &&
		       label_table_word(&checker->labels, guid);

	if (!state && !assumed)
		problem(checker, message->offset, "%s %#llx is not declared as %s", field, guid,
			kind_names[kind]);
	return state;
}

/* Takes over @mark. */
static int keep_mark(struct hashmap *map, struct mark *mark)
{
	free(hashmap_remove(map, mark->guid));
	if (!hashmap_put(map, mark->guid, mark))
		return 0;
	free(mark);
	return -ENOMEM;
}

static void check_end(struct checker *checker, const struct message *message, u8 *state,
		      u64 time_ns)
{
	struct mark *start = hashmap_remove(&checker->starts, message->link.head);
	const char *fault = NULL;

	if (*state & ENDED)
		fault = "ends twice";
	else if (!(*state & (STARTED | IS_NETWORK)))
		fault = "ends without a start";
	else if (start && time_ns < start->time_ns)
		fault = "ends before it starts";
	if (fault)
		problem(checker, message->offset, "entity %#llx %s", message->link.head, fault);
	*state |= ENDED;
	free(start);
}

static int check_execution_link(struct checker *checker, const struct message *message, u8 *state)
{
	enum word class = label_table_word(&checker->labels, message->link.attribute);
	struct mark *event = hashmap_remove(&checker->events, message->link.tail);

	require(checker, message, "attribute", message->link.attribute, MESSAGE_EVENT_CLASS);
	if (require(checker, message, "tail", message->link.tail, MESSAGE_EVENT) && !event)
		problem(checker, message->offset, "event %#llx is linked twice",
			message->link.tail);
	if (event && state && class == WORD_START_OF_LIFE) {
		if (*state & STARTED)
			problem(checker, message->offset, "entity %#llx starts twice",
				message->link.head);
		*state |= STARTED;
		event->guid = message->link.head;
		if (!(*state & IS_NETWORK))
			return keep_mark(&checker->starts, event);
	} else if (event && state && (class == WORD_END_OF_LIFE || class == WORD_UNFINISHED)) {
		check_end(checker, message, state, event->time_ns);
	}
	free(event);
	return 0;
}

static u8 type_flags(enum word type)
{
	if (type == WORD_NETWORK)
		return IS_NETWORK | IS_STRUCTURE;
	if (type == WORD_LAYER || type == WORD_WORKLOAD)
		return IS_STRUCTURE;
	return type == WORD_WORKLOAD_EXECUTION ? IS_EXECUTION : 0;
}

/* Arm NN never declares the workload of an exported output. */
static bool may_lack_head(const struct checker *checker, const struct message *message)
{
	const u8 *tail = find(checker, message->link.tail, MESSAGE_ENTITY);

	return checker->native && message->link.type == LINK_RETENTION && tail &&
	       *tail & IS_EXECUTION &&
	       label_table_word(&checker->labels, message->link.attribute) != WORD_CHILD;
}

static int check_link(struct checker *checker, const struct message *message)
{
	u32 type = message->link.type;
	u8 *head = NULL;

	if (type > LINK_LABEL)
		problem(checker, message->offset, "unknown relationship type %u", type);
	if (type > LINK_LABEL || type == LINK_DATA)
		return 0;
	if (!may_lack_head(checker, message))
		head = require(checker, message, "head", message->link.head, MESSAGE_ENTITY);
	if (type == LINK_EXECUTION)
		return check_execution_link(checker, message, head);
	require(checker, message, "tail", message->link.tail,
		type == LINK_LABEL ? MESSAGE_LABEL : MESSAGE_ENTITY);
	if (message->link.attribute)
		require(checker, message, "attribute", message->link.attribute, MESSAGE_LABEL);
	if (head && label_table_word(&checker->labels, message->link.attribute) == WORD_TYPE)
		*head |= type_flags(label_table_word(&checker->labels, message->link.tail));
	return 0;
}

static int check_label(struct checker *checker, const struct message *message)
{
	const struct label *known = label_table_get(&checker->labels, message->guid);

	if (known && strcmp(known->text, message->label) != 0)
		problem(checker, message->offset, "label %#llx had another text", message->guid);
	return label_table_add(&checker->labels, message->guid, message->label);
}

static int check_message(struct visitor *visitor, const struct message *message)
{
	struct checker *checker = container_of(visitor, struct checker, visitor);
	int err = declare(checker, message);
	struct message upgraded;
	struct mark *event;

	checker->nr_messages++;
	if (err)
		return err;
	switch (message->type) {
	case MESSAGE_LABEL:
		return check_label(checker, message);
	case MESSAGE_EVENT_CLASS:
		if (!message->legacy)
			require(checker, message, "name", message->class_name, MESSAGE_LABEL);
		return label_table_add_class(&checker->labels, message);
	case MESSAGE_LINK:
		message = upgrade_link(&checker->legacy, message, &upgraded);
		return message ? check_link(checker, message) : 0;
	case MESSAGE_EVENT:
		event = malloc(sizeof(*event));
		if (!event)
			return fail_no_memory();
		*event = (struct mark){ message->guid, message->offset, message->event.time_ns };
		return keep_mark(&checker->events, event);
	default:
		return 0;
	}
}

/* What is left open is no problem after a cut, or where Arm NN's workload threw. */
static void end_stream(struct checker *checker, bool cut)
{
	const struct mark *mark;

	if (!cut)
		hashmap_for_each(&checker->events, mark)
			problem(checker, mark->offset, "event %#llx belongs to nothing",
				mark->guid);
	if (cut || checker->native)
		checker->nr_unended += checker->starts.count;
	else
		hashmap_for_each(&checker->starts, mark)
			problem(checker, mark->offset, "entity %#llx never ends", mark->guid);
	hashmap_clear(&checker->pages, free);
	hashmap_clear(&checker->events, free);
	hashmap_clear(&checker->starts, free);
	label_table_clear(&checker->labels);
	checker->legacy.count = 0;
}

static int check_metadata(struct visitor *visitor, const struct metadata *metadata)
{
	struct checker *checker = container_of(visitor, struct checker, visitor);

	end_stream(checker, false);
	checker->native = !starts_with(metadata->software, SOFTWARE_NAME);
	return 0;
}

static int check_directory(struct visitor *visitor, const struct dialect *dialect)
{
	struct checker *checker = container_of(visitor, struct checker, visitor);

	return dialect->legacy ? label_table_assume_words(&checker->labels) : 0;
}

int timeline_check(const char *path, FILE *out)
{
	struct checker checker = {
		.visitor = { NULL, check_metadata, check_directory, check_message },
		.out = out,
	};
	bool cut = false;
	int err = timeline_visit(path, &checker.visitor, &cut);

	end_stream(&checker, cut || err);
	if (err)
		return err;
	fprintf(out, "messages: %llu, left open: %llu, problems: %llu", checker.nr_messages,
		checker.nr_unended, checker.nr_problems);
	if (checker.nr_problems > PROBLEMS_SHOWN)
		fprintf(out, " (the first %d are shown)", PROBLEMS_SHOWN);
	fputc('\n', out);
	return checker.nr_problems > 0;
}
