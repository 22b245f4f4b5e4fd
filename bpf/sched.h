/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Adds up the time that traced threads spend off the CPU, and who had it meanwhile. */
#ifndef NNSNOOP_BPF_SCHED_H
#define NNSNOOP_BPF_SCHED_H

#include "bpf/common.h"

#define NR_SLICES    8
#define MIN_SLICE_NS 10000

/* Without BTF a task's name can be read only while it runs, so each CPU remembers its last few. */
struct cpu_history {
	__u64 switched_ns;
	__u64 next;
	struct slice {
		__u64 start_ns, end_ns;
		union task_name name;
	} slices[NR_SLICES];
};

const volatile bool follows_scheduler;

MAP(histories, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct cpu_history);

static __always_inline void remember_slice(struct cpu_history *history, __u64 now)
{
	struct slice *slice = &history->slices[history->next % NR_SLICES];
	bool is_idle = !(__u32)bpf_get_current_pid_tgid();

	if (!is_idle && now - history->switched_ns >= MIN_SLICE_NS) {
		slice->start_ns = history->switched_ns;
		slice->end_ns = now;
		bpf_get_current_comm(slice->name.text, sizeof(slice->name.text));
		history->next++;
	}
	history->switched_ns = now;
}

static __always_inline void switch_in(struct thread_state *thread,
				      const struct cpu_history *history, __u64 now)
{
	__u64 since = thread->off_since_ns;

	if (thread->is_blocked)
		thread->waits.blocked_ns += now - since;
	else
		thread->waits.runnable_ns += now - since;
	for (int i = 0; i < NR_SLICES && !thread->is_blocked; i++) {
		const struct slice *slice = &history->slices[i];

		if (slice->end_ns > since)
			rival_vote(&thread->waits.rival, &slice->name,
				   slice->end_ns -
					   (slice->start_ns > since ? slice->start_ns : since));
	}
	thread->waits.migrations += thread->last_cpu != bpf_get_smp_processor_id();
	thread->off_since_ns = 0;
	thread->nr_changes++;
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	__u64 previous = context->args[1], next = context->args[2], now = bpf_ktime_get_ns();
	bool is_preempted = context->args[0], is_asleep = context->args[3];
	struct cpu_history *history;
	struct thread_state *thread;
	__u32 zero = 0;

	history = bpf_map_lookup_elem(&histories, &zero);
	if (!history)
		return 0;
	remember_slice(history, now);
	thread = bpf_map_lookup_elem(&threads, &previous);
	if (thread) {
		thread->off_since_ns = now;
		thread->is_blocked = is_asleep && !is_preempted;
		thread->last_cpu = bpf_get_smp_processor_id();
	}
	thread = bpf_map_lookup_elem(&threads, &next);
	if (thread && thread->off_since_ns)
		switch_in(thread, history, now);
	return 0;
}

SEC("raw_tp/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0], now;
	struct thread_state *thread = bpf_map_lookup_elem(&threads, &task);

	if (!thread || !thread->off_since_ns || !thread->is_blocked)
		return 0;
	now = bpf_ktime_get_ns();
	thread->waits.blocked_ns += now - thread->off_since_ns;
	thread->off_since_ns = now;
	thread->is_blocked = false;
	return 0;
}

SEC("perf_event")
int on_major_fault(void *context)
{
	__u64 task = bpf_get_current_task();
	struct thread_state *thread = bpf_map_lookup_elem(&threads, &task);

	if (thread) {
		thread->waits.major_faults++;
		thread->nr_changes++;
	}
	return 0;
}

/*
 * Takes the hit's time, and puts the totals after it if they have changed or @always. This program
 * can itself be preempted, and a wait must not fall between the two. Returns the words added.
 */
static __always_inline __u64 stamp_with_waits(struct thread_state *thread, struct hit *hit,
					      bool always)
{
	volatile __u32 *nr_changes = &thread->nr_changes;
	__u32 seen = *nr_changes;

	for (int tries = 0; tries < 3; tries++) {
		seen = *nr_changes;
		if (always || seen != thread->nr_reported)
			*(struct wait_totals *)(hit + 1) = thread->waits;
		hit->time = bpf_ktime_get_ns();
		if (seen == *nr_changes)
			break;
	}
	if (!always && seen == thread->nr_reported)
		return 0;
	thread->nr_reported = seen;
	thread->waits.rival.lead_ns = 0;
	hit->stack_and_site |= HIT_HAS_WAITS;
	return WAIT_WORDS;
}

#endif
