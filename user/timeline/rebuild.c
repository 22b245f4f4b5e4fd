// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns messages back into the model's records, forgetting each entity when its life ends. */
#include "timeline/rebuild.h"

#include "util/error.h"
#include "util/text.h"

static int end_stream(struct rebuilder *rebuilder)
{
	struct entity *entity = rebuilder->entities.root.first_child;
	int err = 0;

	for (; entity && !err; entity = entity->next)
		if (entity->type == WORD_NETWORK)
			err = life_close_network(rebuilder, entity, "the capture ends first");
	entity_table_clear(&rebuilder->entities);
	label_table_clear(&rebuilder->labels);
	hashmap_clear(&rebuilder->thread_numbers, NULL);
	rebuilder->legacy.count = 0;
	rebuilder->nr_events = 0;
	rebuilder->latest_ns = 0;
	return err;
}

static const struct event *find_event(const struct rebuilder *rebuilder, u64 guid)
{
	for (u64 age = 1; age <= min(rebuilder->nr_events, RECENT_EVENTS); age++) {
		const struct event *event =
			&rebuilder->events[(rebuilder->nr_events - age) % RECENT_EVENTS];

		if (event->guid == guid)
			return event;
	}
	return NULL;
}

static int link_event(struct rebuilder *rebuilder, struct entity *entity, u64 guid, enum word class)
{
	const struct event *event = find_event(rebuilder, guid);

	return event ? life_add_event(rebuilder, entity, class, event) : skip_link(rebuilder);
}

static int set_type(struct rebuilder *rebuilder, struct entity *entity, enum word type)
{
	if (entity->type)
		return 0;
	if (type == WORD_INFERENCE && ++rebuilder->entities.nr_inferences > OPEN_INFERENCE_LIMIT)
		return fail_limit("open inferences", OPEN_INFERENCE_LIMIT);
	if (type == WORD_NETWORK) {
		entity->network = network_new(++rebuilder->nr_networks);
		if (!entity->network)
			return fail_no_memory();
		entity->network->pid = rebuilder->stream_pid;
	}
	entity->type = type;
	return 0;
}

static int link_label(struct rebuilder *rebuilder, struct entity *entity, u64 guid,
		      enum word attribute)
{
	const struct label *label = label_table_get(&rebuilder->labels, guid);
	int err;

	if (!label)
		return skip_link(rebuilder);
	if (attribute == WORD_TYPE)
		return set_type(rebuilder, entity, label->word);
	err = entity_set_attribute(entity, attribute, label->text);
	/* Hardly two are alike, and they would push out the labels that are used again. */
	if (attribute == WORD_WAITS)
		label_table_forget(&rebuilder->labels, guid);
	if (err || entity->type != WORD_THREAD || attribute != WORD_THREAD_ID)
		return err;
	/* A thread has no events: its id is the last that is said of it. */
	entity->task.name = entity->text;
	err = sink_call(rebuilder->sink, task, &entity->task);
	entity_release(&rebuilder->entities, entity);
	return err;
}

static int link_entities(struct rebuilder *rebuilder, struct entity *head,
			 const struct message *message, enum word attribute)
{
	struct entity *tail = hashmap_get(&rebuilder->entities.by_guid, message->link.tail);
	int err = STRAY_LINK;

	if (head && tail) {
		err = entity_link(&rebuilder->entities, head, tail,
				  message->legacy ? entity_implied_role(head, tail) : attribute);
	} else if (tail && rebuilder->native && entity_execution(tail)) {
		/* Arm NN never declares the workload of an exported output. */
		rebuilder->summary->unplaced += !entity_link_exported_output(tail);
		return 0;
	}
	return err == STRAY_LINK ? skip_link(rebuilder) : err;
}

static int follow_link(struct rebuilder *rebuilder, const struct message *message)
{
	struct entity *head = hashmap_get(&rebuilder->entities.by_guid, message->link.head);
	enum word attribute = label_table_word(&rebuilder->labels, message->link.attribute);

	if (!head && message->link.type != LINK_RETENTION)
		return skip_link(rebuilder);
	switch (message->link.type) {
	case LINK_RETENTION:
		return link_entities(rebuilder, head, message, attribute);
	case LINK_EXECUTION:
		return link_event(rebuilder, head, message->link.tail, attribute);
	case LINK_LABEL:
		return link_label(rebuilder, head, message->link.tail, attribute);
	case LINK_DATA:
		return 0;
	default:
		return fail(EBADMSG, "unknown relationship type %u", message->link.type);
	}
}

/* A pthread handle does not fit the model's thread id: such threads are numbered from 1. */
static int thread_id(struct rebuilder *rebuilder, u64 thread, u32 *tid)
{
	struct hashmap *numbers = &rebuilder->thread_numbers;

	*tid = thread <= UINT32_MAX ? thread : (uintptr_t)hashmap_get(numbers, thread);
	if (*tid || !thread)
		return 0;
	if (numbers->count >= ENTITY_LIMIT)
		return fail_limit("threads", ENTITY_LIMIT);
	*tid = numbers->count + 1;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return hashmap_put(numbers, thread, (void *)(uintptr_t)*tid);
}

static int take_message(struct rebuilder *rebuilder, const struct message *message)
{
	struct message upgraded;
	struct event *event;

	switch (message->type) {
	case MESSAGE_LABEL:
		return label_table_add(&rebuilder->labels, message->guid, message->label);
	case MESSAGE_ENTITY:
		return entity_declare(&rebuilder->entities, message->guid);
	case MESSAGE_EVENT_CLASS:
		return label_table_add_class(&rebuilder->labels, message);
	case MESSAGE_EVENT:
		event = &rebuilder->events[rebuilder->nr_events++ % RECENT_EVENTS];
		event->guid = message->guid;
		event->time_ns = message->event.time_ns;
		rebuilder->latest_ns = max(rebuilder->latest_ns, event->time_ns);
		return thread_id(rebuilder, message->event.thread, &event->tid);
	default:
		message = upgrade_link(&rebuilder->legacy, message, &upgraded);
		return message ? follow_link(rebuilder, message) : 0;
	}
}

static int visit_message(struct visitor *visitor, const struct message *message)
{
	int err = take_message(container_of(visitor, struct rebuilder, visitor), message);

	return err ? fail(-err, "at offset %llu: %s", message->offset, error_text()) : 0;
}

static int visit_directory(struct visitor *visitor, const struct dialect *dialect)
{
	struct rebuilder *rebuilder = container_of(visitor, struct rebuilder, visitor);

	return dialect->legacy ? label_table_assume_words(&rebuilder->labels) : 0;
}

static int visit_metadata(struct visitor *visitor, const struct metadata *metadata)
{
	struct rebuilder *rebuilder = container_of(visitor, struct rebuilder, visitor);
	int err = end_stream(rebuilder);

	rebuilder->stream_pid = metadata->pid;
	rebuilder->native = !starts_with(metadata->software, SOFTWARE_NAME);
	rebuilder->labels.escaped = !rebuilder->native;
	return err;
}

int timeline_read_fd(int fd, struct sink *sink, struct read_summary *summary)
{
	struct rebuilder rebuilder = {
		.visitor = { .metadata = visit_metadata,
			     .directory = visit_directory,
			     .message = visit_message },
		.sink = sink,
		.summary = summary,
	};
	int err;

	*summary = (struct read_summary){ 0 };
	err = timeline_decode(fd, &rebuilder.visitor, &summary->cut) ?: end_stream(&rebuilder);
	entity_table_clear(&rebuilder.entities);
	label_table_clear(&rebuilder.labels);
	hashmap_clear(&rebuilder.thread_numbers, NULL);
	return err;
}
