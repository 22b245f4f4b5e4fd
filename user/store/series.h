/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The files of one run, written one at a time: a single file, or numbered ones. */
#ifndef NNSNOOP_STORE_SERIES_H
#define NNSNOOP_STORE_SERIES_H

#include <sys/types.h>

#include "timeline/capture_file.h"

struct series_file {
	u64 number;
	dev_t device;
	ino_t inode;
};

struct series {
	const char *path;
	bool is_numbered;
	u64 keep; /* 0 for all */

	struct sink *sink; /* of the open file, or NULL */
	struct capture_file *file;
	struct timeline_writer *writer;
	char *name; /* of the latest file */
	u64 number;
	u64 nr_files;
	u64 nr_deleted;
	u64 closed_bytes;
	struct series_file *kept; /* oldest first; only with @keep */
	size_t nr_kept;
	size_t kept_capacity;
};

/* Numbers continue after the highest that exists, and come before a ".gz". */
int series_open(struct series *series);
/* Closes any open file. Returns @err if that is an error, and then keeps its message. */
int series_close(struct series *series, int err);
/* Removes any open file, as if it had never been opened. */
void series_discard(struct series *series);
/* Deletes the oldest of this run's files, down to @keep. */
void series_prune(struct series *series);
/* Bytes written to all files, deleted ones included. */
u64 series_size(const struct series *series);
void series_release(struct series *series);

#endif
