// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/series.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

#define MAX_DIGITS   18
#define MAX_ATTEMPTS 1000

static const char *suffix_of(const char *path)
{
	return path + strlen(path) - (ends_with(path, ".gz") ? strlen(".gz") : 0);
}

static char *numbered_name(const char *path, u64 number)
{
	const char *suffix = suffix_of(path);

	return text_format("%.*s.%llu%s", (int)(suffix - path), path, number, suffix);
}

/* 0 unless @entry is named after @base. A file that was compressed later still counts. */
static u64 number_in(const char *entry, const char *base)
{
	size_t stem = suffix_of(base) - base, digits;

	if (strncmp(entry, base, stem) != 0 || entry[stem] != '.')
		return 0;
	entry += stem + 1;
	digits = strspn(entry, "0123456789");
	if (digits > MAX_DIGITS || entry + digits != suffix_of(entry))
		return 0;
	return strtoull(entry, NULL, 10);
}

/* A folder that cannot be listed may still take new files. */
static int find_highest_number(const char *path, u64 *highest)
{
	const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
	char *folder = text_format("%.*s.", (int)(base - path), path);
	DIR *listing = folder ? opendir(folder) : NULL;
	const struct dirent *entry;
	int code = errno;

	free(folder);
	*highest = 0;
	if (!listing)
		return is_shortage(code) ?
			       fail(code, "cannot number %s: %s", path, strerror(code)) :
			       0;
	while ((entry = readdir(listing)))
		*highest = max(*highest, number_in(entry->d_name, base));
	closedir(listing);
	return 0;
}

static int remember(struct series *series)
{
	struct stat status = { 0 };

	if (!series->keep)
		return 0;
	if (array_reserve(series->kept, series->kept_capacity, series->nr_kept + 1))
		return fail_no_memory();
	lstat(series->name, &status);
	series->kept[series->nr_kept++] =
		(struct series_file){ series->number, status.st_dev, status.st_ino };
	return 0;
}

static int create_numbered(struct series *series)
{
	int err = -EEXIST;

	if (!series->nr_files)
		err = find_highest_number(series->path, &series->number) ?: err;
	for (int i = 0; i < MAX_ATTEMPTS && err == -EEXIST; i++) {
		free(series->name);
		series->name = numbered_name(series->path, ++series->number);
		if (!series->name)
			return -ENOMEM;
		err = capture_file_create_new(series->name, &series->file);
	}
	return err;
}

static void forget_file(struct series *series)
{
	timeline_writer_free(series->writer);
	series->writer = NULL;
	series->file = NULL;
	series->sink = NULL;
}

int series_open(struct series *series)
{
	int err = series->is_numbered ? create_numbered(series) :
					capture_file_create(series->path, &series->file);

	if (err)
		return err;
	series->nr_files++;
	err = timeline_writer_new(capture_file_output(series->file), getpid(), "nnsnoop",
				  &series->writer);
	if (!err) {
		series->sink = timeline_writer_sink(series->writer);
		err = sink_call(series->sink, flush) ?: remember(series);
	}
	if (err)
		series_discard(series);
	return err;
}

int series_close(struct series *series, int err)
{
	int flushed, closed;

	if (!series->file)
		return err;
	flushed = err ? 0 : sink_call(series->sink, flush);
	closed = capture_file_finish(series->file);
	series->closed_bytes += capture_file_size(series->file);
	closed = capture_file_close(series->file) ?: closed;
	forget_file(series);
	return err ?: flushed ?: closed;
}

void series_discard(struct series *series)
{
	if (!series->file)
		return;
	capture_file_discard(series->file);
	forget_file(series);
	series->nr_files--;
	if (series->nr_kept && series->kept[series->nr_kept - 1].number == series->number)
		series->nr_kept--;
}

/* Another file may have taken the name since. */
static void delete_file(struct series *series, const struct series_file *file)
{
	char *name = numbered_name(series->path, file->number);
	struct stat status;

	if (name && !lstat(name, &status) && status.st_dev == file->device &&
	    status.st_ino == file->inode) {
		if (unlink(name))
			notice("cannot delete %s: %s", name, strerror(errno));
		else
			series->nr_deleted++;
	}
	free(name);
}

void series_prune(struct series *series)
{
	while (series->nr_kept > series->keep) {
		delete_file(series, series->kept);
		memmove(series->kept, series->kept + 1, --series->nr_kept * sizeof(*series->kept));
	}
}

u64 series_size(const struct series *series)
{
	return series->closed_bytes + (series->file ? capture_file_size(series->file) : 0);
}

void series_release(struct series *series)
{
	free(series->kept);
	free(series->name);
}
