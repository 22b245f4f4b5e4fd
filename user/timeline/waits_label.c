// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/waits_label.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

char *waits_label_format(char out[WAITS_LABEL_SIZE], const struct waits *waits)
{
	snprintf(out, WAITS_LABEL_SIZE, "%llu %llu %u %u%s%s", waits->runnable_ns,
		 waits->blocked_ns, waits->migrations, waits->major_faults,
		 *waits->rival ? " " : "", waits->rival);
	return out;
}

/* Also takes the space that follows. */
static bool take_number(const char **text, u64 limit, u64 *number)
{
	char *end;

	if (!isdigit((u8)(*text)[0]))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 10);
	*text = *end ? end + 1 : end;
	return !errno && *number <= limit && (!*end || *end == ' ');
}

int waits_label_parse(const char *text, struct waits *waits)
{
	u64 migrations, major_faults;

	if (!take_number(&text, UINT64_MAX, &waits->runnable_ns) ||
	    !take_number(&text, UINT64_MAX, &waits->blocked_ns) ||
	    !take_number(&text, UINT32_MAX, &migrations) ||
	    !take_number(&text, UINT32_MAX, &major_faults) || strlen(text) >= sizeof(waits->rival))
		return fail(EBADMSG, "a 'waits' label is not four numbers and a task's name");
	waits->migrations = migrations;
	waits->major_faults = major_faults;
	memcpy(waits->rival, text, strlen(text) + 1);
	return 0;
}

static bool fit_in(const struct waits *waits, u64 ns)
{
	return waits->runnable_ns <= ns && waits->blocked_ns <= ns - waits->runnable_ns;
}

int waits_check(const struct inference *inference)
{
	bool fit = fit_in(inference->waits, inference->end_ns - inference->start_ns);

	for (u32 i = 0; i < inference->nr_executions && fit; i++) {
		const struct execution *execution = &inference->executions[i];

		fit = execution->unfinished || fit_in(execution_waits(inference, i),
						      execution->end_ns - execution->start_ns);
	}
	return fit ? 0 : fail(EBADMSG, "an inference or a layer waits for longer than it lasts");
}
