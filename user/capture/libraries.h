/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The files that hold a runtime, each analysed once, and the probes on them. */
#ifndef NNSNOOP_CAPTURE_LIBRARIES_H
#define NNSNOOP_CAPTURE_LIBRARIES_H

#include <sys/stat.h>

#include "capture/collector.h"

struct library {
	char *path; /* for messages */
	int fd;
	struct stat status;
	struct plan *plan;
	u8 index;
	u64 serial; /* never 0, and never reused */
	struct probe {
		pid_t pid; /* 0 for every process */
		struct attachment attachment;
	} * probes;
	size_t nr_probes, probe_capacity;
};

struct libraries {
	struct collector *collector;
	u32 roles;
	u64 last_serial;
	struct library *slots[MAX_LIBRARIES];
};

/* Opens @location, which messages call @path. Fails with -ENOENT if it holds no runtime. */
int libraries_add(struct libraries *libraries, const char *location, const char *path,
		  struct library **result);
int libraries_probe(struct libraries *libraries, struct library *library, pid_t pid);
void libraries_detach(struct libraries *libraries);
void libraries_release(struct libraries *libraries);

/* Opens a regular file for reading, and never a device or a FIFO that has taken its name. */
int open_regular_file(const char *path, struct stat *status);

#endif
