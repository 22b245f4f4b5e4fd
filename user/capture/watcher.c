// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/watcher.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#define RING_SIZE (128 << 10)

struct mmap_record {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, length, offset;
	u32 major, minor;
	u64 inode, generation;
	u32 protection, flags;
	char path[];
};

struct exit_record {
	struct perf_event_header header;
	u32 pid, parent_pid, tid, parent_tid;
	u64 time;
};

int watcher_open(struct watcher *watcher, bool descendants_only, int epoll)
{
	const struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.mmap = 1,
		.mmap2 = 1,
		.inherit = descendants_only,
		.watermark = 1,
		.wakeup_watermark = 1,
	};

	return rings_open(&watcher->rings, &attributes, max(RING_SIZE, getpagesize()), epoll);
}

/* Asking for mappings brings forks and exits too. Each record ends with its time. */
static int handle_record(const struct perf_event_header *header, void *context)
{
	const struct exit_record *exited = (const void *)header;
	const struct mmap_record *mapped = (const void *)header;
	struct watcher *watcher = context;
	u64 time;

	memcpy(&time, (const char *)header + header->size - sizeof(time), sizeof(time));
	watcher->has_overflowed |= header->type == PERF_RECORD_LOST;
	if (header->type == PERF_RECORD_EXIT && exited->pid == exited->tid &&
	    watcher->leader_exited)
		watcher->leader_exited(watcher, (pid_t)exited->pid, time);
	if (header->type != PERF_RECORD_MMAP2 || !mapped->pid || !mapped->inode)
		return 0;
	return watcher->mapped(watcher,
			       &(struct mapping){ (pid_t)mapped->pid, (pid_t)mapped->tid,
						  mapped->start, mapped->start + mapped->length,
						  mapped->offset, mapped->inode, mapped->path },
			       time);
}

int watcher_drain(struct watcher *watcher)
{
	/* The kernel reports a loss only with a later record, which may never come. */
	watcher->has_overflowed |= rings_are_nearly_full(&watcher->rings);
	return rings_drain(&watcher->rings, 0, handle_record, watcher);
}

void watcher_close(struct watcher *watcher)
{
	rings_close(&watcher->rings);
}
