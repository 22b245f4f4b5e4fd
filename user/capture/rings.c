// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/rings.h"

#include <bpf/libbpf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/error.h"

#define MAX_RECORD_SIZE 65536

static int open_ring(struct rings *rings, const struct perf_event_attr *attributes, int cpu,
		     int epoll)
{
	int fd = (int)syscall(SYS_perf_event_open, attributes, attributes->inherit ? 0 : -1, cpu,
			      -1, PERF_FLAG_FD_CLOEXEC);
	struct epoll_event event = { .events = EPOLLIN };
	void *memory;

	if (fd < 0 && errno == ENODEV) /* the CPU is offline */
		return 0;
	if (fd < 0)
		return fail(errno, "cannot open a perf ring (%s)%s", strerror(errno),
			    errno == EACCES || errno == EPERM ?
				    "; use sudo, or give CAP_SYS_ADMIN" :
				    "");
	memory = mmap(NULL, getpagesize() + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		int err = fail(errno, "cannot map a perf ring (%s); try a smaller --buffer%s",
			       strerror(errno), errno == EPERM ? ", or give CAP_IPC_LOCK" : "");

		close(fd);
		return err;
	}
	rings->rings[rings->count++] = (struct ring){ memory, cpu, fd };
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event))
		return fail(errno, "cannot watch a perf ring (%s)", strerror(errno));
	return 0;
}

int rings_open(struct rings *rings, const struct perf_event_attr *attributes, u64 size, int epoll)
{
	int nr_cpus = libbpf_num_possible_cpus(), err = 0;

	if (is_shortage(-nr_cpus))
		return fail(-nr_cpus, "cannot count the CPUs: %s", strerror(-nr_cpus));
	if (nr_cpus <= 0)
		return fail(ENOENT, "cannot count the CPUs; mount /sys");
	*rings = (struct rings){ .rings = calloc(nr_cpus, sizeof(struct ring)),
				 .size = size,
				 .joined = malloc(MAX_RECORD_SIZE) };
	if (!rings->rings || !rings->joined)
		return fail_no_memory();
	for (int cpu = 0; !err && cpu < nr_cpus; cpu++)
		err = open_ring(rings, attributes, cpu, epoll);
	return err;
}

void rings_close(struct rings *rings)
{
	for (size_t i = 0; i < rings->count; i++) {
		munmap(rings->rings[i].control, getpagesize() + rings->size);
		close(rings->rings[i].fd);
	}
	free(rings->rings);
	free(rings->joined);
	*rings = (struct rings){ 0 };
}

static const struct perf_event_header *peek(const struct rings *rings, const struct ring *ring)
{
	const char *data = (const char *)ring->control + ring->control->data_offset;
	size_t at = ring->tail & (rings->size - 1), before_end = rings->size - at;
	const struct perf_event_header *record = (const void *)(data + at);

	if (record->size <= before_end)
		return record;
	memcpy(rings->joined, record, before_end);
	memcpy((char *)rings->joined + before_end, data, record->size - before_end);
	return (const void *)rings->joined;
}

static void read_time(const struct rings *rings, struct ring *ring, size_t time_offset)
{
	const struct perf_event_header *record;

	ring->time = 0;
	if (ring->tail == ring->head)
		return;
	record = peek(rings, ring);
	if (record->type == PERF_RECORD_SAMPLE && record->size >= time_offset + sizeof(ring->time))
		memcpy(&ring->time, (const char *)record + time_offset, sizeof(ring->time));
}

static struct ring *earliest(const struct rings *rings)
{
	struct ring *best = NULL;
	bool is_due = false;

	for (struct ring *ring = rings->rings; ring < rings->rings + rings->count; ring++) {
		is_due |= ring->tail < ring->due;
		if (ring->tail < ring->head && (!best || ring->time < best->time))
			best = ring;
	}
	return is_due ? best : NULL;
}

/*
 * The heads are read twice. Whatever led to a record that is within the first reading was written
 * before that reading ended, and so is within the second.
 */
int rings_drain(struct rings *rings, size_t time_offset, ring_handler handle, void *context)
{
	struct ring *ring;
	int err = 0;

	for (ring = rings->rings; ring < rings->rings + rings->count; ring++)
		ring->due = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	for (ring = rings->rings; ring < rings->rings + rings->count; ring++) {
		ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
		read_time(rings, ring, time_offset);
	}
	while (!err && (ring = earliest(rings))) {
		const struct perf_event_header *record = peek(rings, ring);

		err = handle(record, context);
		ring->tail += record->size;
		__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
		read_time(rings, ring, time_offset);
	}
	return err;
}

bool rings_are_nearly_full(const struct rings *rings)
{
	for (const struct ring *ring = rings->rings; ring < rings->rings + rings->count; ring++)
		if (__atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail >
		    rings->size / 8 * 7)
			return true;
	return false;
}
