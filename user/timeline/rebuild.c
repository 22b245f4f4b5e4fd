// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns messages back into the model's records, forgetting each entity when its life ends. */
#include "timeline/decode.h"
#include "timeline/entity.h"
#include "timeline/label_table.h"
#include "timeline/legacy.h"
#include "timeline/reader.h"
#include "timeline/waits_label.h"
#include "util/error.h"
#include "util/text.h"

/* An event's link follows it, but other threads' packets may come between the two. */
#define RECENT_EVENTS 1024

struct event {
	u64 guid;
	u64 time_ns;
	u32 tid;
};

#define WORKLOADS_DROPPED "Arm NN's asynchronous timeline leaves out the last workloads"

struct rebuilder {
	struct visitor visitor;
	struct sink *sink;
	struct read_summary *summary;
	struct label_table labels;
	struct entity_table entities;
	struct legacy_links legacy;
	struct hashmap thread_numbers;
	bool native; /* Arm NN wrote the stream */
	u32 stream_pid;
	u64 nr_networks;
	u64 latest_ns;
	u64 nr_events;
	struct event events[RECENT_EVENTS];
};

static int skip_link(struct rebuilder *rebuilder)
{
	rebuilder->summary->stray_links++;
	return 0;
}

static int announce_network(struct rebuilder *rebuilder, struct entity *entity)
{
	struct network *network = entity->network;

	if (entity->announced)
		return 0;
	entity->announced = true;
	/* Arm NN names no operators, but a last layer whose workload came late is an output. */
	if (rebuilder->native && network->nr_layers)
		network->layers[network->nr_layers - 1].is_binding = true;
	for (u32 i = 0; i < network->nr_layers; i++)
		entity->nr_compute_layers += !network->layers[i].is_binding;
	return sink_call(rebuilder->sink, network, network);
}

/* Drops the executions that belong to no layer, and gives up those that never ended. */
static u32 settle_executions(struct entity *entity, u64 end_ns)
{
	struct execution *executions = entity->inference.executions;
	struct waits *waits = entity->inference.waits;
	u32 count = 0;

	for (struct entity *open = entity->first_child; open; open = open->next) {
		executions[open->index].unfinished = true;
		executions[open->index].end_ns = max(end_ns, executions[open->index].start_ns);
		if (!open->started)
			executions[open->index].layer = NO_LAYER;
	}
	for (u32 i = 0; i < entity->inference.nr_executions; i++) {
		if (executions[i].layer == NO_LAYER)
			continue;
		executions[count++] = executions[i];
		if (waits)
			waits[count] = waits[i + 1];
	}
	return count;
}

/* @unfinished is the reason to give if the inference has none of its own. */
static int end_inference(struct rebuilder *rebuilder, struct entity *entity, u64 end_ns,
			 const char *unfinished)
{
	struct inference inference = {
		.network = entity->parent->network,
		.start_ns = entity->inference.start_ns,
		.end_ns = end_ns,
		.tid = entity->inference.tid,
		.batch = entity->inference.batch,
		.executions = entity->inference.executions,
		.nr_executions = settle_executions(entity, end_ns),
		.waits = entity->has_waits ? entity->inference.waits : NULL,
	};
	int err = announce_network(rebuilder, entity->parent);

	if (!unfinished && entity->first_child)
		unfinished = "a workload never ended";
	if (unfinished)
		inference.unfinished = entity->text ?: unfinished;
	if (!err && inference.waits && !inference.unfinished)
		err = waits_check(&inference);
	if (!err && entity->started)
		err = sink_call(rebuilder->sink, inference, &inference);
	entity_release(&rebuilder->entities, entity);
	return err;
}

static int close_network(struct rebuilder *rebuilder, struct entity *entity, const char *reason)
{
	int err = announce_network(rebuilder, entity);

	for (struct entity *child = entity->first_child, *next; child && !err; child = next) {
		next = child->next;
		if (child->type == WORD_INFERENCE)
			err = end_inference(rebuilder, child, rebuilder->latest_ns,
					    child->ended_early ? WORKLOADS_DROPPED : reason);
	}
	return err;
}

static int end_stream(struct rebuilder *rebuilder)
{
	struct entity *entity = rebuilder->entities.root.first_child;
	int err = 0;

	for (; entity && !err; entity = entity->next)
		if (entity->type == WORD_NETWORK)
			err = close_network(rebuilder, entity, "the capture ends first");
	entity_table_clear(&rebuilder->entities);
	label_table_clear(&rebuilder->labels);
	hashmap_clear(&rebuilder->thread_numbers, NULL);
	rebuilder->legacy.count = 0;
	rebuilder->nr_events = 0;
	rebuilder->latest_ns = 0;
	return err;
}

static int network_event(struct rebuilder *rebuilder, struct entity *entity, enum word class,
			 const struct event *event)
{
	int err;

	if (class == WORD_START_OF_LIFE) {
		entity->network->start_ns = event->time_ns;
		entity->network->tid = event->tid;
		return 0;
	}
	err = close_network(rebuilder, entity, "its network was unloaded");
	if (!err)
		err = sink_call(rebuilder->sink, network_end, entity->network, event->time_ns,
				event->tid);
	entity_release(&rebuilder->entities, entity);
	return err;
}

static int check_end(const struct entity *entity, u64 start_ns, u64 end_ns)
{
	if (!entity->started || end_ns < start_ns)
		return fail(EBADMSG, "%s %llu ends before it starts", word_text(entity->type),
			    entity->guid);
	return 0;
}

/* Once a thread has begun another inference, no more of its previous one will come. */
static int give_up_predecessor(struct rebuilder *rebuilder, const struct entity *entity)
{
	for (struct entity *other = entity->parent->first_child; other; other = other->next)
		if (other != entity && other->type == WORD_INFERENCE && other->ended_early &&
		    other->inference.tid == entity->inference.tid)
			return end_inference(rebuilder, other, entity->inference.start_ns,
					     WORKLOADS_DROPPED);
	return 0;
}

/* Arm NN's asynchronous path ends an inference before it runs the first workload. */
static int end_or_await_executions(struct rebuilder *rebuilder, struct entity *entity, u64 end_ns)
{
	int err = announce_network(rebuilder, entity->parent);

	entity->ended_early = rebuilder->native && !entity->inference.nr_executions &&
			      entity->parent->nr_compute_layers;
	if (err || entity->ended_early)
		return err ?: give_up_predecessor(rebuilder, entity);
	return end_inference(rebuilder, entity, end_ns, NULL);
}

static int inference_event(struct rebuilder *rebuilder, struct entity *entity, enum word class,
			   const struct event *event)
{
	if (entity->parent->type != WORD_NETWORK)
		return skip_link(rebuilder);
	if (class == WORD_START_OF_LIFE) {
		entity->started = true;
		entity->inference.start_ns = event->time_ns;
		entity->inference.tid = event->tid;
		return 0;
	}
	if (class == WORD_UNFINISHED)
		return end_inference(rebuilder, entity, event->time_ns, "no reason was recorded");
	return check_end(entity, entity->inference.start_ns, event->time_ns) ?:
		       end_or_await_executions(rebuilder, entity, event->time_ns);
}

static int execution_event(struct rebuilder *rebuilder, struct entity *entity, enum word class,
			   const struct event *event)
{
	struct execution *execution = entity_execution(entity);
	struct entity *inference = entity->parent;
	int err = 0;

	if (!execution) {
		if (class != WORD_START_OF_LIFE)
			entity_release(&rebuilder->entities, entity);
		return skip_link(rebuilder);
	}
	if (class == WORD_START_OF_LIFE) {
		entity->started = true;
		execution->start_ns = event->time_ns;
		execution->tid = event->tid;
		return 0;
	}
	execution->end_ns = event->time_ns;
	execution->unfinished = class == WORD_UNFINISHED;
	if (!execution->unfinished)
		err = check_end(entity, execution->start_ns, execution->end_ns);
	entity_release(&rebuilder->entities, entity);
	if (err || !inference->ended_early ||
	    inference->inference.nr_executions < inference->parent->nr_compute_layers)
		return err;
	return check_end(inference, inference->inference.start_ns, event->time_ns) ?:
		       end_inference(rebuilder, inference, event->time_ns, NULL);
}

static int loss_event(struct rebuilder *rebuilder, struct entity *entity, enum word class,
		      const struct event *event)
{
	int err;

	if (class == WORD_START_OF_LIFE) {
		entity->loss.start_ns = event->time_ns;
		return 0;
	}
	entity->loss.end_ns = event->time_ns;
	entity->loss.reason = entity->text;
	err = sink_call(rebuilder->sink, loss, &entity->loss);
	entity_release(&rebuilder->entities, entity);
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

	if (!event)
		return skip_link(rebuilder);
	if (class != WORD_START_OF_LIFE && class != WORD_END_OF_LIFE && class != WORD_UNFINISHED)
		return 0;
	switch (entity->type) {
	case WORD_WORKLOAD_EXECUTION:
		return execution_event(rebuilder, entity, class, event);
	case WORD_INFERENCE:
		return inference_event(rebuilder, entity, class, event);
	case WORD_NETWORK:
		return network_event(rebuilder, entity, class, event);
	case WORD_LOSS:
		return loss_event(rebuilder, entity, class, event);
	default:
		return 0;
	}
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
