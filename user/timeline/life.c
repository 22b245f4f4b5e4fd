// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What the start and the end of its life mean for each type of entity. No record that is passed on
 * ends before it starts: a finished one is refused, and any other ends at its start.
 */
#include "timeline/rebuild.h"

#include "timeline/waits_label.h"
#include "util/error.h"

#define WORKLOADS_DROPPED "Arm NN's asynchronous timeline leaves out the last workloads"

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
		.end_ns = max(end_ns, entity->inference.start_ns),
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

int life_close_network(struct rebuilder *rebuilder, struct entity *entity, const char *reason)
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

static int network_event(struct rebuilder *rebuilder, struct entity *entity, enum word class,
			 const struct event *event)
{
	int err;

	if (class == WORD_START_OF_LIFE) {
		entity->network->start_ns = event->time_ns;
		entity->network->tid = event->tid;
		return 0;
	}
	err = life_close_network(rebuilder, entity, "its network was unloaded");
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
	execution->end_ns = max(event->time_ns, execution->start_ns);
	execution->unfinished = class == WORD_UNFINISHED;
	if (!execution->unfinished)
		err = check_end(entity, execution->start_ns, event->time_ns);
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
	entity->loss.end_ns = max(event->time_ns, entity->loss.start_ns);
	entity->loss.reason = entity->text;
	err = sink_call(rebuilder->sink, loss, &entity->loss);
	entity_release(&rebuilder->entities, entity);
	return err;
}

int life_add_event(struct rebuilder *rebuilder, struct entity *entity, enum word class,
		   const struct event *event)
{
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
