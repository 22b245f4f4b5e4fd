// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Pairs a thread's probe hits into inferences. An inference is known by its stack frame, so one
 * that an exception unwound never takes the end of another.
 */
#include "capture/decoder.h"

#include <stdlib.h>

#include "capture/waits.h"
#include "util/array.h"

#define MAX_FRAMES 32

#define UNWOUND "an exception left it"
#define THREW	"a workload threw an exception"

struct frame {
	u64 stack; /* the stack pointer on entry */
	u64 start_ns;
	u64 last_ns; /* of its latest hit */
	u32 network;
	u64 declaration; /* of that network; 0 if it was not declared in time */
	bool counts_steps;
	bool names_steps;
	bool has_started; /* its first workload */
	u64 nr_expected;
	u64 nr_done;
	struct execution *steps;
	size_t step_capacity;
	bool has_waits;
	struct waits *waits; /* the inference's, then each step's */
	size_t wait_capacity;
	struct wait_totals all_waits, step_waits;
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
		if (step.layer == NO_LAYER)
			continue;
		frame->steps[kept++] = step;
		if (frame->has_waits)
			frame->waits[kept] =
				step.unfinished ?
					waits_settle(&frame->step_waits, end_ns - step.start_ns) :
					frame->waits[i + 1];
	}
	return kept;
}

/* Those that were seen may be any part of them, and say nothing of how the inference went. */
static void forget_steps(struct frame *frame)
{
	frame->counts_steps = false;
	frame->names_steps = false;
	frame->nr_done = 0;
}

static int close_frame(struct decoder *decoder, struct traced_thread *thread,
		       const char *unfinished, u64 time)
{
	struct frame *frame = &thread->frames[--thread->nr_frames];
	struct traced_network *traced = hashmap_get(&decoder->networks, frame->network);
	struct inference inference = { .start_ns = frame->start_ns, .tid = thread->tid };

	if (decoder_left_window(decoder, frame->start_ns, max(time, frame->last_ns)))
		forget_steps(frame);
	/* One that ran no workload was rejected by the runtime. */
	if ((frame->counts_steps && !frame->has_started) || decoder_is_full(decoder))
		return 0;
	if (!traced || !frame->declaration || frame->declaration != traced->declaration ||
	    frame->nr_done > frame->nr_expected ||
	    decoder_was_blind(thread, frame->start_ns, time)) {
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
	if (frame->has_waits) {
		frame->waits[0] =
			waits_settle(&frame->all_waits, inference.end_ns - inference.start_ns);
		inference.waits = frame->waits;
	}
	decoder->totals.inferences++;
	decoder->totals.with_layers += !!inference.nr_executions;
	decoder->totals.unfinished += !!unfinished;
	if (frame->names_steps && !unfinished && inference.nr_executions < frame->nr_expected)
		return warn_once(decoder, &traced->has_warned_of_inputs, time, "some input copies match no input layer") ?:
			       sink_call(decoder->sink, inference, &inference);
	return sink_call(decoder->sink, inference, &inference);
}

/* A frame that lies below the stack pointer is gone. */
int frames_unwind(struct decoder *decoder, struct traced_thread *thread, u64 stack,
		  const char *reason, u64 time)
{
	int err = 0;

	while (!err && thread->nr_frames && innermost(thread)->stack < stack)
		err = close_frame(decoder, thread, reason, time);
	return err;
}

static int name_steps(struct decoder *decoder, struct frame *frame, const struct queue_set *queues,
		      const struct begin_detail *detail)
{
	struct traced_network *traced = hashmap_get(&decoder->networks, frame->network);

	frame->declaration = traced ? traced->declaration : 0;
	if (frame->declaration && frame->has_waits &&
	    array_reserve(frame->waits, frame->wait_capacity, traced->network->nr_layers + 1UL))
		return -ENOMEM;
	if (!frame->declaration || !frame->counts_steps || !traced->network->nr_layers)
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
		 const struct parsed_hit *hit)
{
	const struct queue_set *queues = &hit->plan->layout.paths[hit->site->path];
	int err = frames_unwind(decoder, thread, hit->stack + 1, UNWOUND, hit->time);
	struct frame *frame;

	if (!err && thread->nr_frames == MAX_FRAMES)
		err = close_frame(decoder, thread, "inferences nested too deeply", hit->time);
	err = err ?: array_reserve(thread->frames, thread->frame_capacity, thread->nr_frames + 1);
	if (err)
		return err;
	frame = &thread->frames[thread->nr_frames++];
	*frame = (struct frame){ .stack = hit->stack,
				 .start_ns = hit->time,
				 .last_ns = hit->time,
				 .network = hit->detail->network,
				 .counts_steps = queues->count && !decoder->omits_steps,
				 .steps = frame->steps,
				 .step_capacity = frame->step_capacity,
				 .has_waits = hit->waits,
				 .waits = frame->waits,
				 .wait_capacity = frame->wait_capacity };
	for (u32 i = 0; i < queues->count; i++)
		frame->nr_expected += hit->detail->lengths[i];
	if (decoder_left_window(decoder, hit->time, hit->time))
		forget_steps(frame);
	return name_steps(decoder, frame, queues, hit->detail);
}

static void end_step(struct frame *frame, u64 time)
{
	struct execution *step = &frame->steps[frame->nr_done];

	step->end_ns = time;
	if (frame->has_waits)
		frame->waits[frame->nr_done + 1] =
			waits_settle(&frame->step_waits, time - step->start_ns);
}

static void step(struct frame *frame, enum site_role role, u64 time)
{
	if (role == SITE_STEP && frame->has_started) {
		if (frame->names_steps && frame->nr_done < frame->nr_expected)
			end_step(frame, time);
		frame->nr_done++;
	}
	frame->last_ns = time;
	frame->has_started |= role == SITE_FIRST;
	if (frame->has_waits)
		frame->step_waits = (struct wait_totals){ 0 };
	if (frame->names_steps && frame->nr_done < frame->nr_expected)
		frame->steps[frame->nr_done].start_ns = time;
}

void frames_add_waits(struct traced_thread *thread, const struct wait_totals *increase)
{
	for (size_t i = 0; i < thread->nr_frames; i++) {
		waits_add(&thread->frames[i].all_waits, increase);
		waits_add(&thread->frames[i].step_waits, increase);
	}
}

int frames_add_hit(struct decoder *decoder, struct traced_thread *thread,
		   const struct parsed_hit *hit)
{
	enum site_role role = hit->site->role;
	struct frame *frame;
	int err;

	if (role == SITE_BEGIN)
		return begin(decoder, thread, hit);
	err = frames_unwind(decoder, thread, hit->stack, UNWOUND, hit->time);
	frame = innermost(thread);
	if (err || !frame)
		return err;
	if (role == SITE_FIRST || role == SITE_STEP)
		step(frame, role, hit->time);
	else if (frame->stack == hit->stack)
		return close_frame(decoder, thread, role == SITE_THROW ? THREW : NULL, hit->time);
	return 0;
}

void frames_drop(struct decoder *decoder, struct traced_thread *thread)
{
	if (thread->nr_frames)
		decoder_spoil(decoder, thread->nr_frames, thread->frames[0].start_ns);
	thread->nr_frames = 0;
}

void frames_release(struct traced_thread *thread)
{
	for (size_t i = 0; i < thread->frame_capacity; i++) {
		free(thread->frames[i].steps);
		free(thread->frames[i].waits);
	}
	free(thread->frames);
}
