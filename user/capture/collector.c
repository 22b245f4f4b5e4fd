// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/collector.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <string.h>

#include "capture/process.h"
#include "nnsnoop.skel.h"
#include "util/error.h"
#include "util/units.h"

#define DEFAULT_BUFFER_SIZE  (4ULL << 20)
#define DEFAULT_BUFFER_TOTAL (64ULL << 20)

struct sample {
	struct perf_event_header header;
	u32 pid, tid;
	u32 size;
	char data[];
};

#define map_fd(collector, name) bpf_map__fd((collector)->programs.bpf->maps.name)

static u64 ring_size(u64 wanted)
{
	u64 size = MIN_BUFFER_SIZE, nr_cpus = max(libbpf_num_possible_cpus(), 1);

	if (!wanted)
		wanted = max(min(DEFAULT_BUFFER_SIZE, DEFAULT_BUFFER_TOTAL / nr_cpus), 512 << 10);
	while (size < wanted)
		size *= 2;
	return size;
}

int collector_open(struct collector *collector, bool follow_children, u64 buffer_size, int epoll)
{
	u64 size = ring_size(buffer_size);
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_RAW,
		.watermark = 1,
		.wakeup_watermark = size / 8,
	};
	int err;

	collector->aligned = malloc(UINT16_MAX + 1);
	if (!collector->aligned)
		return fail_no_memory();
	err = programs_load(&collector->programs, follow_children) ?:
		      rings_open(&collector->rings, &attributes, size, epoll);
	for (size_t i = 0; !err && i < collector->rings.count; i++) {
		const struct ring *ring = &collector->rings.rings[i];

		if (bpf_map_update_elem(map_fd(collector, rings), &ring->cpu, &ring->fd, BPF_ANY))
			err = fail(errno, "cannot hand a perf ring to BPF (%s)", strerror(errno));
	}
	return err;
}

void collector_close(struct collector *collector)
{
	decoder_release(&collector->decoder);
	programs_unload(&collector->programs);
	rings_close(&collector->rings);
	free(collector->aligned);
}

int collector_set_plan(struct collector *collector, u8 library, const struct plan *plan)
{
	u32 key = library;

	collector->decoder.plans[library] = plan;
	if (plan && bpf_map_update_elem(map_fd(collector, layouts), &key, &plan->layout, BPF_ANY))
		return fail(errno, "cannot hand a layout to BPF (%s)", strerror(errno));
	return 0;
}

static bool look_up_process(struct collector *collector, const struct traced_process *process,
			    struct process_state *state)
{
	return !bpf_map_lookup_elem(map_fd(collector, processes), &process->key, state) &&
	       state->serial == process->serial;
}

void collector_ignore(struct collector *collector, const struct traced_process *process)
{
	struct process_state state;

	if (!look_up_process(collector, process, &state))
		return;
	state.is_ignored = true;
	bpf_map_update_elem(map_fd(collector, processes), &process->key, &state, BPF_EXIST);
}

void collector_set_recording(struct collector *collector, bool is_recording)
{
	collector->programs.bpf->bss->wants_workers = collector->decoder.wants_workers;
	if (is_recording)
		collector->decoder.last_time = monotonic_ns();
	__atomic_store_n(&collector->programs.bpf->bss->is_recording, is_recording,
			 __ATOMIC_SEQ_CST);
}

static int add_sample(const struct perf_event_header *record, void *context)
{
	const struct sample *sample = (const void *)record;
	struct collector *collector = context;

	/* PERF_RECORD_LOST comes late or never, so BPF counts the drops itself. */
	if (record->type != PERF_RECORD_SAMPLE)
		return 0;
	memcpy(collector->aligned, sample->data, (u16)sample->size);
	return decoder_add(&collector->decoder, (const void *)collector->aligned, (u16)sample->size,
			   sample->pid, sample->tid);
}

static int report_losses(struct collector *collector)
{
	const struct nnsnoop_bpf__bss *totals = collector->programs.bpf->bss;
	struct loss overflow = {
		.start_ns = collector->decoder.last_time,
		.end_ns = monotonic_ns(),
		.reason = "too many processes, threads or networks at once; trace fewer of them",
	};
	int err = decoder_note_losses(&collector->decoder, totals->lost_records,
				      totals->lost_inferences, overflow.end_ns);

	if (err || totals->table_overflows == collector->seen_overflows)
		return err;
	collector->seen_overflows = totals->table_overflows;
	return decoder_report_loss(&collector->decoder, &overflow);
}

int collector_drain(struct collector *collector)
{
	return rings_drain(&collector->rings, offsetof(struct sample, data), add_sample, collector) ?:
		       report_losses(collector);
}

/* Calls @visit on each entry, and deletes those for which it returns false. */
static void filter_map(int map, bool (*visit)(const void *key, const void *value, void *context),
		       void *context)
{
	struct network_key key, next; /* the largest key */
	struct thread_state value;    /* and the largest value */
	bool has_next = !bpf_map_get_next_key(map, NULL, &next);

	/* A key that BPF deletes under us restarts the walk, so it needs a bound. */
	for (int i = 0; has_next && i < 4 * MAX_THREADS; i++) {
		key = next;
		has_next = !bpf_map_get_next_key(map, &key, &next);
		if (!bpf_map_lookup_elem(map, &key, &value) && !visit(&key, &value, context))
			bpf_map_delete_elem(map, &key);
	}
}

struct census {
	struct decoder *decoder;
	u32 last_serial; /* anything newer is too young to judge */
	struct hashmap alive;
	int err;
};

static bool count_process(const void *key, const void *value, void *context)
{
	const struct process_state *state = value;
	struct census *census = context;
	const struct traced_process *process =
		hashmap_get(&census->decoder->processes, state->serial);

	if (process && process->pid ? process_has_exited((pid_t)process->pid) :
				      state->leader_exited)
		return false;
	census->err = census->err ?: hashmap_put(&census->alive, state->serial, census);
	return true;
}

static bool count_thread(const void *key, const void *value, void *context)
{
	const struct thread_state *state = value;
	struct census *census = context;

	census->err =
		census->err ?: hashmap_put(&census->alive, state->batch.header.thread, census);
	return true;
}

static bool is_gone(const struct census *census, u32 serial)
{
	return (s32)(census->last_serial - serial) >= 0 && !hashmap_get(&census->alive, serial);
}

static bool keep_network(const void *key, const void *value, void *context)
{
	return !is_gone(context, ((const struct network_key *)key)->process);
}

static void mark_ended(const struct census *census, bool has_counted_threads)
{
	struct traced_process *process;
	struct traced_thread *thread;

	hashmap_for_each(&census->decoder->processes, process)
		process->has_ended = is_gone(census, process->serial);
	hashmap_for_each(&census->decoder->threads, thread)
		thread->has_ended = has_counted_threads && is_gone(census, thread->serial);
}

/* What is found dead is ended only after a drain, because its last records may be in the ring. */
int collector_sweep(struct collector *collector)
{
	const struct nnsnoop_bpf__bss *totals = collector->programs.bpf->bss;
	struct census census = { &collector->decoder, totals->last_serial };
	u32 lost_records = totals->lost_records;
	bool has_lost = lost_records != collector->lost_at_last_sweep;
	int err = collector_drain(collector);
	size_t nr_processes;

	if (err)
		return err;
	collector->lost_at_last_sweep = lost_records;
	filter_map(map_fd(collector, processes), count_process, &census);
	if (has_lost)
		filter_map(map_fd(collector, threads), count_thread, &census);
	err = census.err ?: collector_drain(collector);
	nr_processes = collector->decoder.processes.count;
	if (!err) {
		mark_ended(&census, has_lost);
		err = decoder_reap(&collector->decoder, monotonic_ns());
	}
	if (!err && (has_lost || collector->decoder.processes.count < nr_processes))
		filter_map(map_fd(collector, networks), keep_network, &census);
	hashmap_clear(&census.alive, NULL);
	return err;
}

struct remainder {
	struct decoder *decoder;
	u64 stop_ns;
	int err;
};

static bool add_remainder(const void *key, const void *value, void *context)
{
	struct remainder *remainder = context;

	remainder->err =
		remainder->err ?:
				 decoder_add_remainder(remainder->decoder, value, remainder->stop_ns);
	return false;
}

int collector_finish(struct collector *collector, u64 stop_ns)
{
	struct remainder remainder = { &collector->decoder, stop_ns, collector_drain(collector) };
	struct traced_thread *thread;

	filter_map(map_fd(collector, threads), add_remainder, &remainder);
	hashmap_for_each(&collector->decoder.threads, thread)
		hits_drop(&collector->decoder, thread);
	return remainder.err ?: collector_sweep(collector);
}
