// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Pairs the hits of traced functions into calls. A call is known by its function and its stack
 * frame, so one that an exception or a longjmp unwound never takes the end of another.
 */
#include "capture/decoder.h"

#include <stdlib.h>

#include "capture/waits.h"
#include "util/array.h"
#include "util/error.h"

#define MAX_DEPTH 4096
#define MAX_SPANS 1000000 /* of one inference */
#define NO_SLOT	  UINT32_MAX

struct call {
	const struct function *function;
	u64 stack;
	u64 start_ns;
	u32 owner; /* the depth of the inference that this is or is within, or NO_SLOT */
	u32 slot;  /* of a span, among its inference's executions */
	bool has_waits;
	struct wait_totals waits_so_far;
	/* An inference's, kept for the next call at this depth. */
	struct execution *spans;
	struct waits *waits;
	size_t nr_spans, span_capacity, wait_capacity;
	bool has_overflowed;
};

static int emit(struct decoder *decoder, const struct traced_thread *thread,
		const struct function *function, struct inference *inference)
{
	int err;

	if (decoder_is_full(decoder))
		return 0;
	err = networks_for_function(decoder, thread, function, inference->start_ns,
				    &inference->network);
	if (err)
		return err;
	inference->tid = thread->tid;
	decoder->totals.spans += !function;
	decoder->totals.inferences += !!function;
	decoder->totals.unfinished += function && inference->unfinished;
	return sink_call(decoder->sink, inference, inference);
}

static int close_span(struct decoder *decoder, struct traced_thread *thread,
		      const struct call *call, struct inference alone, bool is_tail_call)
{
	struct waits waits = waits_settle(&call->waits_so_far, alone.end_ns - call->start_ns);
	const struct waits both[] = { waits, waits };
	struct execution span = { call->start_ns, alone.end_ns,
				  call->function->layer + is_tail_call, thread->tid,
				  alone.unfinished };

	if (call->owner == NO_SLOT) {
		alone.executions = &span;
		alone.nr_executions = 1;
		alone.waits = call->has_waits ? both : NULL;
		return emit(decoder, thread, NULL, &alone);
	}
	if (call->slot != NO_SLOT) {
		thread->calls[call->owner].spans[call->slot] = span;
		thread->calls[call->owner].waits[call->slot + 1] = waits;
	}
	return 0;
}

static int close_call(struct decoder *decoder, struct traced_thread *thread, const char *unfinished,
		      bool is_tail_call, u64 time)
{
	struct call *call = &thread->calls[--thread->nr_calls];
	struct inference inference = { .start_ns = call->start_ns,
				       .end_ns = max(time, thread->last_call_ns),
				       .unfinished = unfinished };

	if (decoder_was_blind(thread, call->start_ns, time) &&
	    (call->owner == NO_SLOT || call->function->is_inference)) {
		decoder_spoil(decoder, 1, call->start_ns);
		return 0;
	}
	if (!call->function->is_inference)
		return close_span(decoder, thread, call, inference, is_tail_call);
	if (call->has_overflowed)
		inference.unfinished = "it has over a million spans, and the rest are left out";
	call->waits[0] = waits_settle(&call->waits_so_far, inference.end_ns - call->start_ns);
	inference.executions = call->spans;
	inference.nr_executions = call->nr_spans;
	inference.waits = call->has_waits ? call->waits : NULL;
	return emit(decoder, thread, call->function, &inference);
}

int calls_unwind(struct decoder *decoder, struct traced_thread *thread, u64 stack,
		 const char *reason, u64 time)
{
	int err = 0;

	while (!err && thread->nr_calls && thread->calls[thread->nr_calls - 1].stack < stack)
		err = close_call(decoder, thread, reason, false, time);
	return err;
}

static int take_slot(struct call *inference, struct call *span)
{
	inference->has_overflowed |= inference->nr_spans == MAX_SPANS;
	if (inference->has_overflowed)
		return 0;
	if (array_reserve(inference->spans, inference->span_capacity, inference->nr_spans + 1) ||
	    array_reserve(inference->waits, inference->wait_capacity, inference->nr_spans + 2))
		return -ENOMEM;
	span->slot = inference->nr_spans++;
	return 0;
}

static int open_call(struct decoder *decoder, struct traced_thread *thread,
		     const struct parsed_hit *hit, const struct function *function)
{
	int err = thread->nr_calls == MAX_DEPTH ?
			  calls_unwind(decoder, thread, UINT64_MAX, "calls nested too deeply",
				       hit->time) :
			  0;
	u32 depth = thread->nr_calls;
	struct call *call;

	if (err || array_reserve(thread->calls, thread->call_capacity, depth + 1UL))
		return err ?: -ENOMEM;
	call = &thread->calls[depth];
	*call = (struct call){ function,
			       hit->stack,
			       hit->time,
			       function->is_inference ? depth :
			       depth		      ? call[-1].owner :
							NO_SLOT,
			       NO_SLOT,
			       hit->waits,
			       .spans = call->spans,
			       .span_capacity = call->span_capacity,
			       .waits = call->waits,
			       .wait_capacity = call->wait_capacity };
	if (function->is_inference)
		err = array_reserve(call->waits, call->wait_capacity, 1UL);
	else if (call->owner != NO_SLOT)
		err = take_slot(&thread->calls[call->owner], call);
	thread->nr_calls += !err;
	return err;
}

int calls_add_hit(struct decoder *decoder, struct traced_thread *thread,
		  const struct parsed_hit *hit)
{
	const struct function *function = &decoder->functions->functions[hit->site->function];
	bool is_entry = hit->site->role == SITE_CALL;
	const struct call *innermost;
	int err = calls_unwind(decoder, thread, hit->stack + is_entry,
			       "an exception or a longjmp left it", hit->time);

	thread->last_call_ns = hit->time;
	if (err || is_entry)
		return err ?: open_call(decoder, thread, hit, function);
	innermost = thread->nr_calls ? &thread->calls[thread->nr_calls - 1] : NULL;
	if (!innermost || innermost->stack != hit->stack || innermost->function != function)
		return 0;
	return close_call(decoder, thread, NULL, hit->site->role == SITE_TAIL_CALL, hit->time);
}

void calls_add_waits(struct traced_thread *thread, const struct wait_totals *increase)
{
	for (size_t i = 0; i < thread->nr_calls; i++)
		waits_add(&thread->calls[i].waits_so_far, increase);
}

void calls_drop(struct decoder *decoder, struct traced_thread *thread)
{
	for (size_t i = 0; i < thread->nr_calls; i++)
		if (thread->calls[i].function->is_inference)
			decoder_spoil(decoder, 1, thread->calls[i].start_ns);
	thread->nr_calls = 0;
}

void calls_release(struct traced_thread *thread)
{
	for (size_t i = 0; i < thread->call_capacity; i++) {
		free(thread->calls[i].spans);
		free(thread->calls[i].waits);
	}
	free(thread->calls);
}
