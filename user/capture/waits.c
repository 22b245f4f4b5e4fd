// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/waits.h"

#include <string.h>

struct wait_totals waits_advance(struct wait_totals *last, const struct wait_totals *now)
{
	struct wait_totals increase = {
		.runnable_ns = now->runnable_ns - last->runnable_ns,
		.blocked_ns = now->blocked_ns - last->blocked_ns,
		.migrations = now->migrations - last->migrations,
		.major_faults = now->major_faults - last->major_faults,
		.rival = now->rival,
	};

	*last = *now;
	return increase;
}

void waits_add(struct wait_totals *sum, const struct wait_totals *increase)
{
	sum->runnable_ns += increase->runnable_ns;
	sum->blocked_ns += increase->blocked_ns;
	sum->migrations += increase->migrations;
	sum->major_faults += increase->major_faults;
	rival_vote(&sum->rival, &increase->rival.name, increase->rival.lead_ns);
}

struct waits waits_settle(const struct wait_totals *sum, u64 duration_ns)
{
	struct waits waits = { .migrations = sum->migrations, .major_faults = sum->major_faults };

	waits.runnable_ns = min(sum->runnable_ns, duration_ns);
	waits.blocked_ns = min(sum->blocked_ns, duration_ns - waits.runnable_ns);
	/* A task that ran for a moment while this one was throttled is not what held it up. */
	if (sum->rival.lead_ns > waits.runnable_ns / 10)
		memcpy(waits.rival, sum->rival.name.text, sizeof(waits.rival) - 1);
	return waits;
}
