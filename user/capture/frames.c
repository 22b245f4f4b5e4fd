// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Pairs a thread's probe hits into inferences. An inference is known by its stack frame, so one
 * that an exception unwound never takes the end of another.
 */
#include "capture/decoder.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/error.h"

#define MAX_FRAMES 32
#define STACK_MASK ((1ULL << 48) - 1)

#define THREW "a workload threw an exception"

struct frame {
	u64 stack; /* the stack pointer on entry */
	u64 start_ns;
	u64 last_ns; /* of its latest hit */
	u32 network;
	bool has_network; /* it was declared in time */
	bool counts_steps;
	bool names_steps;
	bool has_started; /* its first workload */
	u64 nr_expected;
	u64 nr_done;
	struct execution *steps;
	size_t step_capacity;
};

static struct frame *innermost(const struct traced_thread *thread)
{
	return thread->nr_frames ? &thread->frames[thread->nr_frames - 1] : NULL;
}

static int warn_once(struct decoder *decoder, bool *has_warned, u64 time, const char *reason)
{
	if (*has_warned)
		return 0;
	*has_warned = true;
	return decoder_report_loss(decoder, &(struct loss){ time, time, .reason = reason });
}

static u32 collect_steps(struct frame *frame, u32 tid, u64 end_ns)
{
	u64 count = min(frame->nr_done + 1, frame->nr_expected);
	u32 kept = 0;

	for (u64 i = 0; frame->names_steps && i < count; i++) {
		struct execution step = frame->steps[i];

		step.tid = tid;
		step.unfinished = i == frame->nr_done;
		if (step.unfinished)
			step.end_ns = end_ns;
		if (step.layer != NO_LAYER)
			frame->steps[kept++] = step;
	}
	return kept;
}

static int close_frame(struct decoder *decoder, struct traced_thread *thread,
		       const char *unfinished, u64 time)
{
	struct frame *frame = &thread->frames[--thread->nr_frames];
	struct traced_network *traced = hashmap_get(&decoder->networks, frame->network);
	struct inference inference = { .start_ns = frame->start_ns, .tid = thread->tid };

	/* One that ran no workload was rejected by the runtime. */
	if ((frame->counts_steps && !frame->has_started) || decoder_is_full(decoder))
		return 0;
	if (!traced || !frame->has_network || frame->nr_done > frame->nr_expected ||
	    (frame->start_ns < thread->process->blind_until_ns &&
	     time > thread->process->blind_from_ns)) {
		decoder_spoil(decoder, 1, frame->start_ns);
		return 0;
	}
	if (!unfinished && frame->counts_steps && frame->nr_done < frame->nr_expected)
		unfinished = THREW;
	inference.network = traced->network;
	inference.end_ns = max(time, frame->last_ns);
	inference.unfinished = unfinished;
	inference.executions = frame->steps;
	inference.nr_executions = collect_steps(frame, thread->tid, inference.end_ns);
	decoder->totals.inferences++;
	decoder->totals.unfinished += !!unfinished;
	if (frame->names_steps && !unfinished && inference.nr_executions < frame->nr_expected)
		return warn_once(decoder, &traced->has_warned_of_inputs, time, "some input copies match no input layer") ?:
			       sink_call(decoder->sink, inference, &inference);
	return sink_call(decoder->sink, inference, &inference);
}

/* A frame that lies below the stack pointer is gone. */
static int close_unwound(struct decoder *decoder, struct traced_thread *thread, u64 stack, u64 time)
{
	int err = 0;

	while (!err && thread->nr_frames && innermost(thread)->stack < stack)
		err = close_frame(decoder, thread, "an exception left it", time);
	return err;
}

static int name_steps(struct decoder *decoder, struct frame *frame, const struct queue_set *queues,
		      const struct begin_detail *detail)
{
	struct traced_network *traced = hashmap_get(&decoder->networks, frame->network);

	frame->has_network = traced && traced->is_declared;
	if (!frame->has_network || !frame->counts_steps || !traced->network->nr_layers)
		return 0;
	if (array_reserve(frame->steps, frame->step_capacity, traced->network->nr_layers + 1UL))
		return -ENOMEM;
	frame->names_steps =
		traced->plan->runtime->map_steps(traced->structure, queues, detail, frame->steps);
	return frame->names_steps ?
		       0 :
		       warn_once(decoder, &traced->has_warned_of_queues, frame->start_ns,
				 "layer times: a network's queues do not fit its layers");
}

static int begin(struct decoder *decoder, struct traced_thread *thread,
		 const struct queue_set *queues, const struct hit *hit, u64 stack)
{
	const struct begin_detail *detail = (const void *)(hit + 1);
	int err = close_unwound(decoder, thread, stack + 1, hit->time);
	struct frame *frame;

	if (!err && thread->nr_frames == MAX_FRAMES)
		err = frames_give_up(decoder, thread, "inferences nested too deeply", hit->time);
	err = err ?: array_reserve(thread->frames, thread->frame_capacity, thread->nr_frames + 1);
	if (err)
		return err;
	frame = &thread->frames[thread->nr_frames++];
	*frame = (struct frame){ stack,
				 hit->time,
				 hit->time,
				 detail->network,
				 .counts_steps = queues->count && !decoder->omits_steps,
				 .steps = frame->steps,
				 .step_capacity = frame->step_capacity };
	for (u32 i = 0; i < queues->count; i++)
		frame->nr_expected += detail->lengths[i];
	return name_steps(decoder, frame, queues, detail);
}

static void step(struct frame *frame, enum site_role role, u64 time)
{
	if (role == SITE_STEP && frame->has_started) {
		if (frame->names_steps && frame->nr_done < frame->nr_expected)
			frame->steps[frame->nr_done].end_ns = time;
		frame->nr_done++;
	}
	frame->last_ns = time;
	frame->has_started |= role == SITE_FIRST;
	if (frame->names_steps && frame->nr_done < frame->nr_expected)
		frame->steps[frame->nr_done].start_ns = time;
}

static int add_hit(struct decoder *decoder, struct traced_thread *thread, const struct plan *plan,
		   const struct site *site, const struct hit *hit)
{
	u64 stack = ((hit->stack_and_site >> 16) + site->frame_offset) & STACK_MASK;
	struct frame *frame;
	int err;

	if (site->role == SITE_BEGIN)
		return begin(decoder, thread, &plan->layout.paths[site->path], hit, stack);
	err = close_unwound(decoder, thread, stack, hit->time);
	frame = innermost(thread);
	if (err || !frame)
		return err;
	if (site->role == SITE_FIRST || site->role == SITE_STEP)
		step(frame, site->role, hit->time);
	else if (frame->stack == stack)
		return close_frame(decoder, thread, site->role == SITE_THROW ? THREW : NULL,
				   hit->time);
	return 0;
}

/* 0 if it runs past @end. */
static size_t hit_size(const struct hit *hit, const struct site *site, const char *end)
{
	const struct begin_detail *detail = (const void *)(hit + 1);
	size_t room = end - (const char *)hit, size = sizeof(*hit) + sizeof(*detail);

	if (site->role != SITE_BEGIN)
		return sizeof(*hit);
	if (room < size || detail->nr_handles > (room - size) / sizeof(__u64))
		return 0;
	return size + detail->nr_handles * sizeof(__u64);
}

int frames_add_batch(struct decoder *decoder, struct traced_thread *thread,
		     const struct hits_record *batch)
{
	const char *at = (const char *)batch->words;
	const char *end = at + min(batch->nr_words, BATCH_WORDS) * sizeof(__u64);
	int err = 0;

	if (batch->sequence != thread->next_sequence)
		frames_drop(decoder, thread);
	thread->next_sequence = batch->sequence + 1;
	while (!err && at + sizeof(struct hit) <= end) {
		const struct hit *hit = (const void *)at;
		const struct plan *plan =
			decoder->plans[(u16)hit->stack_and_site >> SITE_INDEX_BITS];
		u32 index = hit->stack_and_site & ((1 << SITE_INDEX_BITS) - 1);
		size_t size = plan && index < plan->nr_sites ?
				      hit_size(hit, &plan->sites[index], end) :
				      0;

		/* Its library has been let go since. */
		if (!size) {
			frames_drop(decoder, thread);
			break;
		}
		err = add_hit(decoder, thread, plan, &plan->sites[index], hit);
		at += size;
	}
	return err;
}

int frames_give_up(struct decoder *decoder, struct traced_thread *thread, const char *reason,
		   u64 time)
{
	int err = 0;

	while (!err && thread->nr_frames)
		err = close_frame(decoder, thread, reason, time);
	return err;
}

void frames_drop(struct decoder *decoder, struct traced_thread *thread)
{
	if (thread->nr_frames)
		decoder_spoil(decoder, thread->nr_frames, thread->frames[0].start_ns);
	thread->nr_frames = 0;
}

void frames_release(struct traced_thread *thread)
{
	for (size_t i = 0; i < thread->frame_capacity; i++)
		free(thread->frames[i].steps);
	free(thread->frames);
}
