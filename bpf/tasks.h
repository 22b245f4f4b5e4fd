/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which tasks are traced, and their state from first sight to exit. */
#ifndef NNSNOOP_BPF_TASKS_H
#define NNSNOOP_BPF_TASKS_H

#include "bpf/common.h"

#define MAX_FOLLOWED 32768

/* With follow_children, only the collector's descendants are traced. */
const volatile bool follow_children;
const volatile __u64 collector_namespace_device, collector_namespace_inode;
const volatile __u32 collector_pid;

/* With has_cgroup, only tasks in or below the cgroup are. */
const volatile bool has_cgroup;

MAP(cgroup, BPF_MAP_TYPE_CGROUP_ARRAY, 1, __u32, __u32);
MAP(followed, BPF_MAP_TYPE_HASH, MAX_FOLLOWED, __u64, __u8);

static __always_inline bool is_collector(void)
{
	struct bpf_pidns_info ids;

	return !bpf_get_ns_current_pid_tgid(collector_namespace_device, collector_namespace_inode,
					    &ids, sizeof(ids)) &&
	       ids.tgid == collector_pid;
}

/* A main thread that runs after the main thread exited belongs to a new owner of the pid. */
static __always_inline struct process_state *find_process(void)
{
	__u64 ids = bpf_get_current_pid_tgid();
	__u32 tgid = ids >> 32;
	struct process_state *process = bpf_map_lookup_elem(&processes, &tgid);

	if (!process || !process->leader_exited || (__u32)ids != tgid)
		return process;
	bpf_map_delete_elem(&processes, &tgid);
	return NULL;
}

static __always_inline struct process_state *add_process(__u32 tgid)
{
	struct process_state fresh = { .serial = next_serial() }, *process;

	bpf_map_update_elem(&processes, &tgid, &fresh, BPF_NOEXIST);
	process = bpf_map_lookup_elem(&processes, &tgid);
	if (!process)
		__sync_fetch_and_add(&table_overflows, 1);
	return process;
}

/* Returns NULL if the thread is not traced, and then sets @is_lost if it should have been. */
static __always_inline struct thread_state *enrol_thread(void *context, bool *is_lost)
{
	__u32 tgid = bpf_get_current_pid_tgid() >> 32;
	__u64 task = bpf_get_current_task();
	struct record_header record = {};
	struct process_state *process;
	struct thread_state *thread;

	if (follow_children && !bpf_map_lookup_elem(&followed, &task))
		return NULL;
	if (has_cgroup && bpf_current_task_under_cgroup(&cgroup, 0) != 1)
		return NULL;
	process = find_process() ?: add_process(tgid);
	*is_lost = !process || !process->is_ignored;
	if (!process || process->is_ignored) {
		bpf_map_delete_elem(&threads, &task);
		return NULL;
	}
	thread = bpf_map_lookup_elem(&threads, &task);
	if (!thread || thread->batch.header.process != process->serial) {
		thread = create_blank(&threads, &task);
		if (!thread)
			return NULL;
		thread->batch.header.process_key = tgid;
		thread->batch.header.process = process->serial;
		thread->batch.header.thread = next_serial();
	}
	if (!thread->is_announced)
		thread->is_announced =
			send(context, thread, &record, RECORD_THREAD, sizeof(record));
	return thread;
}

static __always_inline void send_batch(void *context, struct thread_state *thread,
				       enum record_kind kind)
{
	struct hits_record *batch = &thread->batch;
	__u64 nr_words = batch->nr_words;

	barrier_var(nr_words);
	if (nr_words > BATCH_WORDS)
		return;
	if (!send(context, thread, &batch->header, kind,
		  offsetof(struct hits_record, words) + nr_words * sizeof(__u64)))
		__sync_fetch_and_add(&lost_inferences, thread->nr_begins);
	batch->sequence++;
	batch->nr_words = 0;
	thread->nr_begins = 0;
}

static __always_inline void forget_thread(void *context, __u64 task, enum record_kind kind)
{
	struct thread_state *thread = bpf_map_lookup_elem(&threads, &task);

	/* After the capture stops, the collector reads what is left from the map. */
	if (!thread || !is_recording)
		return;
	send_batch(context, thread, kind);
	bpf_map_delete_elem(&threads, &task);
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	__u64 parent = context->args[0], child = context->args[1];
	__u8 yes = 1;

	find_process();
	if (follow_children && (bpf_map_lookup_elem(&followed, &parent) || is_collector()) &&
	    bpf_map_update_elem(&followed, &child, &yes, BPF_ANY))
		__sync_fetch_and_add(&table_overflows, 1);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	__u32 tgid = bpf_get_current_pid_tgid() >> 32;

	forget_thread(context, bpf_get_current_task(), RECORD_THREAD_EXEC);
	bpf_map_delete_elem(&processes, &tgid);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = bpf_get_current_task(), ids = bpf_get_current_pid_tgid();
	struct process_state *process = find_process();
	bool is_leader = (__u32)ids == ids >> 32, is_lost;

	/* The main thread's last record names the process, which may be gone from /proc by then. */
	if (process && is_leader && is_recording)
		enrol_thread(context, &is_lost);
	forget_thread(context, task, RECORD_THREAD_EXIT);
	if (follow_children)
		bpf_map_delete_elem(&followed, &task);
	if (process && is_leader)
		process->leader_exited = true;
	return 0;
}

#endif
