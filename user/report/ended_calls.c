// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/ended_calls.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"

/* One call, or the sum of several that follow each other. */
struct ended_call {
	u64 first_start_ns;
	u64 last_start_ns;
	u64 ns;
};

/* The first calls are spared because one that lasts long tends to begin early. */
static void sum_up_second_quarter(struct ended_calls *ended)
{
	struct ended_call *sum = &ended->calls[ended->count / 4];
	const struct ended_call *rest = &ended->calls[ended->count / 2];

	for (const struct ended_call *call = sum + 1; call < rest; call++)
		sum->ns += call->ns;
	sum->last_start_ns = rest[-1].last_start_ns;
	memmove(sum + 1, rest, (ended->calls + ended->count - rest) * sizeof(*rest));
	ended->count -= rest - (sum + 1);
}

/* Takes out what began from @start_ns on, as if the calls of @sum were evenly spread. */
static u64 split_sum(struct ended_call *sum, u64 start_ns)
{
	double kept = (double)(start_ns - 1 - sum->first_start_ns) /
		      (double)(sum->last_start_ns - sum->first_start_ns);
	u64 taken_ns = sum->ns - (u64)(kept * (double)sum->ns);

	sum->ns -= taken_ns;
	sum->last_start_ns = start_ns - 1;
	return taken_ns;
}

/* Forgets the calls that began from @start_ns on, and returns their time. */
static u64 take_enclosed(struct ended_calls *ended, u64 start_ns)
{
	u64 ns = 0;

	for (; ended->count; ended->count--) {
		struct ended_call *last = &ended->calls[ended->count - 1];

		if (last->last_start_ns < start_ns)
			break;
		if (last->first_start_ns < start_ns) {
			ended->has_estimated = true;
			return ns + split_sum(last, start_ns);
		}
		ns += last->ns;
	}
	return ns;
}

int ended_calls_add(struct ended_calls *ended, const struct execution *call, u64 *own_ns)
{
	u64 ns = call->end_ns - call->start_ns;
	u64 enclosed_ns = take_enclosed(ended, call->start_ns);

	*own_ns = ns - min(ns, enclosed_ns);
	if (ended->count == MAX_ENDED_CALLS)
		sum_up_second_quarter(ended);
	if (array_reserve(ended->calls, ended->capacity, ended->count + 1))
		return -ENOMEM;
	ended->calls[ended->count++] = (struct ended_call){ call->start_ns, call->start_ns, ns };
	return 0;
}

void ended_calls_clear(struct ended_calls *ended)
{
	free(ended->calls);
	*ended = (struct ended_calls){ 0 };
}
