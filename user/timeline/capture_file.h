/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A capture being written to a file or to standard output. */
#ifndef NNSNOOP_TIMELINE_CAPTURE_FILE_H
#define NNSNOOP_TIMELINE_CAPTURE_FILE_H

#include "timeline/writer.h"

struct capture_file;

/*
 * "-" is standard output, and a name that ends in ".gz" is compressed. An existing file is kept
 * as ".old". The new one has mode 0600, belongs to the user who called sudo, and is never
 * reached through a symbolic link. After a failed write it ends where it was flushed.
 */
int capture_file_create(const char *path, struct capture_file **result);
/* The same, but -EEXIST if anything has that name. */
int capture_file_create_new(const char *path, struct capture_file **result);
struct packet_output *capture_file_output(struct capture_file *file);
/* Bytes written so far, after compression. */
u64 capture_file_size(const struct capture_file *file);
/* Writes the last bytes, so that the size is final. Closing does so too. */
int capture_file_finish(struct capture_file *file);
int capture_file_close(struct capture_file *file);
/* For a capture that never started: removes the file, and puts the old one back. */
void capture_file_discard(struct capture_file *file);

#endif
