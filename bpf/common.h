/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* State and helpers that all the programs use. None of it needs the kernel's own types. */
#ifndef NNSNOOP_BPF_COMMON_H
#define NNSNOOP_BPF_COMMON_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <bpf/bpf_helpers.h>

#include "bpf/records.h"

#define MAP(name, kind, entries, key_type, value_type)  \
	struct {                                        \
		__uint(type, kind);                     \
		__uint(max_entries, entries);           \
		__uint(key_size, sizeof(key_type));     \
		__uint(value_size, sizeof(value_type)); \
	} name SEC(".maps")

MAP(rings, BPF_MAP_TYPE_PERF_EVENT_ARRAY, 0, __u32, __u32);
MAP(layouts, BPF_MAP_TYPE_ARRAY, MAX_LIBRARIES, __u32, struct object_layout);
MAP(processes, BPF_MAP_TYPE_HASH, MAX_PROCESSES, __u32, struct process_state);
MAP(networks, BPF_MAP_TYPE_HASH, MAX_NETWORKS, struct network_key, struct network_state);
/* Keyed by the task's address, which is all that a tracepoint tells us without BTF. */
MAP(threads, BPF_MAP_TYPE_HASH, MAX_THREADS, __u64, struct thread_state);
/* Zeros, to start map values that are too large for the stack. */
MAP(blank, BPF_MAP_TYPE_ARRAY, 1, __u32, struct layer_buffer);

bool is_recording;
__u32 last_serial;
__u32 lost_records;
__u32 lost_inferences;
__u32 table_overflows;

/* The start of struct pt_regs, which is ABI. */
#ifdef TARGET_arm64
#define NR_SAVED_REGISTERS 33
#define SAVED_SP	   31
#define SAVED_IP	   32
#else
#define NR_SAVED_REGISTERS 21
#define SAVED_SP	   19
#define SAVED_IP	   16
#endif

struct registers {
	__u64 saved[NR_SAVED_REGISTERS];
};

static __always_inline __u64 untagged(__u64 pointer)
{
#ifdef TARGET_arm64
	return pointer & ((1ULL << 56) - 1);
#else
	return pointer;
#endif
}

/* @number is as in the instruction encoding. */
static __always_inline __u64 read_register(struct registers *registers, __u32 number)
{
	__u64 value = 0;
#ifndef TARGET_arm64
	/* One hex digit per register, rax last: its place in pt_regs. rsp never holds a key. */
	number = 0x01236789ed405cbaULL >> (number & 15) * 4 & 15;
#endif
	bpf_probe_read_kernel(&value, sizeof(value), &registers->saved[number & 31]);
	return value;
}

/* One of the first three. */
static __always_inline __u64 read_argument(struct registers *registers, __u32 index)
{
#ifdef TARGET_arm64
	return untagged(read_register(registers, index));
#else
	return read_register(registers, index == 0 ? 7 : index == 1 ? 6 : 2); /* rdi, rsi, rdx */
#endif
}

static __always_inline long read_user(void *to, __u32 size, __u64 address)
{
	return bpf_probe_read_user(to, size, (const void *)untagged(address));
}

/* 0 if it cannot be read. */
static __always_inline __u64 read_pointer(__u64 address)
{
	__u64 value = 0;

	read_user(&value, sizeof(value), address);
	return untagged(value);
}

static __always_inline __u64 follow_chain(const struct load_chain *chain, __u64 address)
{
	for (int i = 0; i < MAX_CHAIN && i < chain->length; i++)
		address = read_pointer(address + chain->offsets[i]);
	return address;
}

/* Bytes in the std::vector at @address, or a negative number. */
static __always_inline __s64 vector_bytes(__u64 address, __u64 *begin)
{
	__u64 bounds[2];

	if (read_user(bounds, sizeof(bounds), address))
		return -1;
	*begin = untagged(bounds[0]);
	return (__s64)(bounds[1] - bounds[0]);
}

static __always_inline __u32 next_serial(void)
{
	return __sync_fetch_and_add(&last_serial, 1) + 1;
}

static __always_inline void *create_blank(void *map, const void *key)
{
	__u32 zero = 0;
	void *zeros = bpf_map_lookup_elem(&blank, &zero);

	if (!zeros || bpf_map_update_elem(map, key, zeros, BPF_ANY)) {
		__sync_fetch_and_add(&table_overflows, 1);
		return NULL;
	}
	return bpf_map_lookup_elem(map, key);
}

static __always_inline bool send(void *context, const struct thread_state *thread,
				 struct record_header *header, enum record_kind kind, __u64 size)
{
	header->time = bpf_ktime_get_ns();
	header->kind = kind;
	header->size = size;
	header->process = thread->batch.header.process;
	header->thread = thread->batch.header.thread;
	header->process_key = thread->batch.header.process_key;
	header->lost_records = lost_records;
	header->lost_inferences = lost_inferences;
	if (kind != RECORD_THREAD_EXEC)
		bpf_get_current_comm(header->comm, sizeof(header->comm));
	if (!bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, header, size))
		return true;
	__sync_fetch_and_add(&lost_records, 1);
	return false;
}

#endif
