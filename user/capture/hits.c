// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Parses a thread's batches of probe hits, and hands each to what pairs hits of its kind. */
#include "capture/decoder.h"

#include "capture/waits.h"

#define STACK_MASK (~0ULL >> STACK_SHIFT)

struct words {
	const __u64 *at, *end;
};

/* NULL if there is not that much. */
static const void *take(struct words *words, u64 count, size_t size)
{
	const __u64 *taken = words->at;

	if (count > (words->end - words->at) * sizeof(__u64) / size)
		return NULL;
	words->at += count * size / sizeof(__u64);
	return taken;
}

/* False if it is cut short, or its library has been let go since. */
static bool parse_hit(const struct decoder *decoder, struct words *words, struct parsed_hit *parsed)
{
	const struct hit *hit = take(words, 1, sizeof(*hit));
	u32 index;

	if (!hit)
		return false;
	index = hit->stack_and_site & ((1 << SITE_INDEX_BITS) - 1);
	*parsed = (struct parsed_hit){
		decoder->plans[(hit->stack_and_site >> SITE_INDEX_BITS) % MAX_LIBRARIES],
		.time = hit->time
	};
	if (!parsed->plan || index >= parsed->plan->nr_sites)
		return false;
	parsed->site = &parsed->plan->sites[index];
	parsed->stack =
		((hit->stack_and_site >> STACK_SHIFT) + parsed->site->frame_offset) & STACK_MASK;
	if ((hit->stack_and_site & HIT_HAS_WAITS) &&
	    !(parsed->waits = take(words, 1, sizeof(*parsed->waits))))
		return false;
	if (site_has_node(parsed->site->role))
		return (parsed->node = take(words, 1, sizeof(*parsed->node)));
	if (parsed->site->role != SITE_BEGIN)
		return true;
	parsed->detail = take(words, 1, sizeof(*parsed->detail));
	return parsed->detail && take(words, parsed->detail->nr_handles, sizeof(__u64));
}

static void add_waits(struct traced_thread *thread, const struct wait_totals *totals)
{
	struct wait_totals increase = waits_advance(&thread->waits, totals);

	frames_add_waits(thread, &increase);
	graphs_add_waits(thread, &increase);
	calls_add_waits(thread, &increase);
}

static int add_hit(struct decoder *decoder, struct traced_thread *thread,
		   const struct parsed_hit *hit)
{
	if (hit->waits)
		add_waits(thread, hit->waits);
	if (hit->site->role >= SITE_CALL)
		return calls_add_hit(decoder, thread, hit);
	if (hit->site->role >= SITE_GRAPH)
		return graphs_add_hit(decoder, thread, hit);
	return frames_add_hit(decoder, thread, hit);
}

int hits_add_batch(struct decoder *decoder, struct traced_thread *thread,
		   const struct hits_record *batch)
{
	struct words words = { batch->words, batch->words + min(batch->nr_words, BATCH_WORDS) };
	struct parsed_hit hit;
	int err = 0;

	if (batch->sequence != thread->next_sequence)
		hits_drop(decoder, thread);
	thread->next_sequence = batch->sequence + 1;
	while (!err && words.at < words.end) {
		if (!parse_hit(decoder, &words, &hit)) {
			hits_drop(decoder, thread);
			break;
		}
		err = add_hit(decoder, thread, &hit);
	}
	return err;
}

int hits_give_up(struct decoder *decoder, struct traced_thread *thread, const char *reason,
		 u64 time)
{
	int err = frames_unwind(decoder, thread, UINT64_MAX, reason, time);

	err = err ?: graphs_close(decoder, thread, reason, time);
	return err ?: calls_unwind(decoder, thread, UINT64_MAX, reason, time);
}

void hits_drop(struct decoder *decoder, struct traced_thread *thread)
{
	frames_drop(decoder, thread);
	graphs_drop(decoder, thread);
	calls_drop(decoder, thread);
}

void hits_release(struct traced_thread *thread)
{
	frames_release(thread);
	graphs_release(thread);
	calls_release(thread);
}
