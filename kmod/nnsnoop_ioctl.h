/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The interface of /dev/nnsnoop. All that is set up through a descriptor lasts as long as it does.
 * Padding must be zero. Pids are those of the caller's namespace.
 */
#ifndef NNSNOOP_KMOD_NNSNOOP_IOCTL_H
#define NNSNOOP_KMOD_NNSNOOP_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define NNSNOOP_ABI_VERSION 1

#define NNSNOOP_MAX_PLANS     64
#define NNSNOOP_MAX_SITES     64
#define NNSNOOP_MAX_PATHS     2
#define NNSNOOP_MAX_QUEUES    3
#define NNSNOOP_MAX_CHAIN     4
#define NNSNOOP_MAX_OFFSET    0x10000
#define NNSNOOP_MAX_PROCESSES 4096
#define NNSNOOP_MAX_STEPS     100000	 /* of one network */
#define NNSNOOP_MAX_TEXT      (16 << 20) /* of one network */
#define NNSNOOP_NAME_SIZE     256	 /* with the NUL */

enum nnsnoop_role {
	NNSNOOP_BEGIN, /* an inference begins; key_register holds its network's key */
	NNSNOOP_FIRST, /* its first workload is about to run */
	NNSNOOP_STEP,  /* a workload has returned, and the next one, if any, begins */
	NNSNOOP_END,
	NNSNOOP_THROW, /* the workload and its inference end unfinished */
	NNSNOOP_LOAD,  /* these two make the names of the key in key_register stale */
	NNSNOOP_RETIRE,
	NNSNOOP_NR_ROLES,
};

struct nnsnoop_site {
	__u64 file_offset;
	/* Added to the stack pointer, identifies the inference: for BEGIN, END and THROW. */
	__s32 frame_offset;
	__u8 role;
	__u8 path;
	__u8 key_register; /* as the instruction encoding numbers it */
	__u8 padding;
};

/* A list of offsets from a network's key. */
struct nnsnoop_offsets {
	__u32 count;
	__u32 offsets[NNSNOOP_MAX_CHAIN];
};

struct nnsnoop_plan {
	__u64 sites; /* points to nr_sites of struct nnsnoop_site */
	__u32 nr_sites;
	__s32 fd; /* the library */
	/*
	 * For each path, the queues whose workloads it runs, in order. At each offset are a begin
	 * and an end pointer, 8 bytes apart per workload. A path without queues has no steps.
	 */
	struct nnsnoop_offsets queues[NNSNOOP_MAX_PATHS];
	/* Adding each offset and loading gives a number that differs between users of one key. */
	struct nnsnoop_offsets identity;
	__u32 id; /* below NNSNOOP_MAX_PLANS, and chosen by the caller */
};

/* Trace the opener's descendants, and let probes reach every process. Set it before any plan. */
#define NNSNOOP_FOLLOW_CHILDREN (1 << 0)
/* Trace every process of the opener's PID namespace. Likewise. */
#define NNSNOOP_ALL_PROCESSES (1 << 1)

struct nnsnoop_hello {
	__u32 version; /* the caller's; comes back as the module's, with EPROTO if they differ */
	__u32 flags;
};

/* Names for the workloads of one queue, which is found by its offset. */
struct nnsnoop_queue_names {
	__u32 offset;
	__u32 count;
};

/* They apply while the identity matches, and to a queue only while its length does. */
struct nnsnoop_names {
	__u64 key;
	__u64 identity; /* as the plan's chain gives it, less the top byte on arm64; 0 for any */
	__u64 text;	/* points to a layer name and a backend for each workload, all C strings */
	__u32 text_size;
	__s32 pid;
	__u32 network; /* the number that events show for it; not 0 */
	__u32 nr_queues;
	struct nnsnoop_queue_names queues[NNSNOOP_MAX_QUEUES];
};

struct nnsnoop_counts {
	__u64 inferences;
	__u64 missed; /* inferences without events, for want of memory or past a limit */
};

#define NNSNOOP_IOCTL_MAGIC 0xb9

/* Comes first, once. */
#define NNSNOOP_HELLO	    _IOWR(NNSNOOP_IOCTL_MAGIC, 0x40, struct nnsnoop_hello)
#define NNSNOOP_ADD_PLAN    _IOW(NNSNOOP_IOCTL_MAGIC, 0x41, struct nnsnoop_plan)
#define NNSNOOP_REMOVE_PLAN _IOW(NNSNOOP_IOCTL_MAGIC, 0x42, __u32)
/* Before or after the plans. Adding one twice is no error; one that has exited is forgotten. */
#define NNSNOOP_ADD_PROCESS _IOW(NNSNOOP_IOCTL_MAGIC, 0x43, __s32)
/* Fails with ESRCH once the process has exited. */
#define NNSNOOP_SET_NAMES  _IOW(NNSNOOP_IOCTL_MAGIC, 0x44, struct nnsnoop_names)
#define NNSNOOP_GET_COUNTS _IOR(NNSNOOP_IOCTL_MAGIC, 0x45, struct nnsnoop_counts)

#endif
