/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The BPF programs, compiled for the host and run on a made-up process. */
#ifndef NNSNOOP_TESTS_FUZZ_HOST_BPF_H
#define NNSNOOP_TESTS_FUZZ_HOST_BPF_H

#include "tests/fuzz/pipeline.h"

#define TARGET_BASE 0x10000 /* the address of the process's memory */

struct host_target {
	const u8 *memory;
	size_t size;
	struct pipeline *pipeline;
	u64 now;
	u32 thread;
	u32 ring_room; /* records that can be sent before the ring is full */
	u64 nr_layer_records;
};

void host_bpf_start(struct host_target *target, u8 options);
/* The thread hits site @index. Its first argument, the key, is @first; the others are @second. */
void host_bpf_hit(u32 library, u32 index, u64 stack, u64 first, u64 second);
void host_bpf_exit_thread(void);
void host_bpf_stop(void);

#endif
