// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/capture_file.h"

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "util/error.h"
#include "util/text.h"
#include "util/units.h"

#define GZIP_WINDOW_BITS  (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8
#define OPEN_FLAGS	  (O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC)

#define TORRENT_SIZE (256 << 10)

#ifndef RWF_DONTCACHE
#define RWF_DONTCACHE 0x80 /* Linux 6.14 */
#endif

/* A place at which the file can end. */
struct mark {
	u64 size;
	u32 checksum; /* these two are for gzip's trailer */
	u32 plain_size;
};

struct capture_file {
	struct packet_output output;
	char *path;
	char *old_path; /* set once an earlier capture has moved there */
	int fd;
	int error; /* of the first write that failed */
	bool created;
	bool compressed;
	bool is_finished;
	bool needs_cache; /* the kernel or the file system lacks RWF_DONTCACHE */
	u64 size;
	struct mark marks[2]; /* the latest first */
	z_stream deflater;
};

static int fail_write(const struct capture_file *file, int code)
{
	const char *remedy = "choose another output with -o";

	if (code == ENOSPC || code == EDQUOT)
		remedy = "free some space, or choose another output with -o";
	else if (code == EFBIG)
		remedy = "raise 'ulimit -f', or compress with -o NAME.gz";
	else if (code == EPIPE)
		remedy = "its reader must stay until the capture ends";
	return fail(code, "cannot write %s: %s; %s", file->path, strerror(code), remedy);
}

/* A torrent would push the traced program's files out of the page cache, and pay for new pages. */
static ssize_t write_some(struct capture_file *file, const u8 *data, size_t size)
{
	const struct iovec vector = { (void *)data, size };
	ssize_t written;

	if (size < TORRENT_SIZE || file->needs_cache)
		return write(file->fd, data, size);
	written = pwritev2(file->fd, &vector, 1, -1, RWF_DONTCACHE);
	file->needs_cache = written < 0;
	return written < 0 ? write(file->fd, data, size) : written;
}

static void write_all(struct capture_file *file, const u8 *data, size_t size)
{
	while (size && !file->error) {
		ssize_t written = write_some(file, data, size);

		if (written > 0) {
			data += written;
			size -= written;
			file->size += written;
		} else if (written == 0) {
			file->error = ENOSPC;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = file->fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			file->error = errno;
		}
	}
}

static void write_compressed(struct capture_file *file, const u8 *data, size_t size, int flush)
{
	z_stream *deflater = &file->deflater;
	u8 chunk[32 * 1024];

	deflater->next_in = data;
	deflater->avail_in = size;
	do {
		deflater->next_out = chunk;
		deflater->avail_out = sizeof(chunk);
		if (deflate(deflater, flush) == Z_STREAM_ERROR)
			file->error = EIO;
		write_all(file, chunk, sizeof(chunk) - deflater->avail_out);
	} while (!deflater->avail_out && !file->error);
	deflater->next_out = NULL;
}

/* A pipe cannot take bytes back, and standard output need not have started at offset 0. */
static bool truncate_to(struct capture_file *file, u64 size)
{
	off_t end = lseek(file->fd, 0, SEEK_CUR), excess = (off_t)(file->size - size);

	if (end < excess || ftruncate(file->fd, end - excess))
		return false;
	file->size = size;
	return lseek(file->fd, end - excess, SEEK_SET) >= 0;
}

/* An empty last block, and the trailer. */
static bool end_gzip_at(struct capture_file *file, const struct mark *mark)
{
	u32 trailer[] = { htole32(mark->checksum), htole32(mark->plain_size) };
	u8 ending[2 + sizeof(trailer)] = { 0x03, 0x00 };
	ssize_t written;

	memcpy(ending + 2, trailer, sizeof(trailer));
	written = write(file->fd, ending, sizeof(ending));
	file->size += max(written, 0);
	return written == sizeof(ending);
}

/* If even gzip's trailer has no room, the mark before makes some. */
static void cut_back(struct capture_file *file)
{
	const struct mark *last = &file->marks[0], *earlier = &file->marks[1];

	if (!truncate_to(file, last->size) || !file->compressed || !last->size ||
	    end_gzip_at(file, last))
		return;
	if (!earlier->size)
		truncate_to(file, last->size);
	else if (truncate_to(file, earlier->size))
		end_gzip_at(file, earlier);
}

static int write_packets(struct packet_output *output, const void *data, size_t size)
{
	struct capture_file *file = container_of(output, struct capture_file, output);

	if (file->error)
		return fail_write(file, file->error);
	/* A sync flush makes all that was written readable, whenever we are killed. */
	if (file->compressed)
		write_compressed(file, data, size, Z_SYNC_FLUSH);
	else
		write_all(file, data, size);
	if (!file->error)
		return 0;
	cut_back(file);
	return fail_write(file, file->error);
}

/* Every write goes straight to the kernel, so there is only the place to note. */
static int flush_packets(struct packet_output *output)
{
	struct capture_file *file = container_of(output, struct capture_file, output);

	if (file->error)
		return fail_write(file, file->error);
	if (file->size != file->marks[0].size) {
		file->marks[1] = file->marks[0];
		file->marks[0] =
			(struct mark){ file->size, file->deflater.adler, file->deflater.total_in };
	}
	return 0;
}

static bool id_from_environment(const char *name, u32 *id)
{
	const char *text = getenv(name);
	u64 value;

	if (!text || parse_count(text, &value) || value >= UINT32_MAX)
		return false;
	*id = value;
	return true;
}

/* Some file systems have no owners or modes, which is no reason to lose the capture. */
static void give_to_caller(const struct capture_file *file)
{
	u32 uid, gid = (u32)-1;

	fchmod(file->fd, 0600);
	if (geteuid() != 0 || !id_from_environment("SUDO_UID", &uid))
		return;
	id_from_environment("SUDO_GID", &gid);
	if (fchown(file->fd, uid, gid))
		notice("cannot give %s to user %u: %s; read it with sudo", file->path, uid,
		       strerror(errno));
}

static int create_new(struct capture_file *file)
{
	file->fd = open(file->path, OPEN_FLAGS | O_CREAT | O_EXCL, 0600);
	if (file->fd < 0)
		return fail_write(file, errno);
	file->created = true;
	give_to_caller(file);
	return 0;
}

static int keep_old(struct capture_file *file)
{
	char *old_path;
	int err;

	if (asprintf(&old_path, "%s.old", file->path) < 0)
		return fail_no_memory();
	if (!rename(file->path, old_path)) {
		file->old_path = old_path;
		return 0;
	}
	err = fail(errno, "cannot keep %s as %s: %s; choose another output with -o", file->path,
		   old_path, strerror(errno));
	free(old_path);
	return err;
}

static int open_in_place(struct capture_file *file, const struct stat *expected)
{
	struct stat opened;

	file->fd = open(file->path, OPEN_FLAGS);
	if (file->fd < 0 || fstat(file->fd, &opened))
		return fail_write(file, errno);
	if (opened.st_dev != expected->st_dev || opened.st_ino != expected->st_ino ||
	    opened.st_mode != expected->st_mode)
		return fail(EAGAIN, "%s changed while it was being opened; try again", file->path);
	return 0;
}

static int open_path(struct capture_file *file)
{
	struct stat status;

	if (lstat(file->path, &status))
		return create_new(file);
	switch (status.st_mode & S_IFMT) {
	case S_IFREG:
		return keep_old(file) ?: create_new(file);
	case S_IFCHR:
	case S_IFIFO:
		return open_in_place(file, &status);
	case S_IFLNK:
		return fail(
			ELOOP,
			"%s is a symbolic link; give -o the real path, or - for standard output",
			file->path);
	case S_IFDIR:
		return fail(EISDIR, "%s is a directory; give -o the name of a file", file->path);
	default:
		return fail(EINVAL, "%s is a block device or a socket; give -o the name of a file",
			    file->path);
	}
}

static int open_output(struct capture_file *file, const char *path, bool must_be_new)
{
	bool is_stdout = !strcmp(path, "-");
	int err;

	file->path = strdup(is_stdout ? "standard output" : path);
	if (!file->path)
		return fail_no_memory();
	if (is_stdout) {
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		err = file->fd < 0 ? fail_write(file, errno) : 0;
	} else {
		err = must_be_new ? create_new(file) : open_path(file);
	}
	if (!err && isatty(file->fd))
		return fail(EINVAL,
			    "%s is a terminal and a capture is binary; use a pipe or -o FILE",
			    file->path);
	return err;
}

static void free_file(struct capture_file *file)
{
	if (file->compressed)
		deflateEnd(&file->deflater);
	free(file->old_path);
	free(file->path);
	free(file);
}

static int create(const char *path, bool must_be_new, struct capture_file **result)
{
	struct capture_file *file = calloc(1, sizeof(*file));
	int err;

	if (!file)
		return fail_no_memory();
	file->output = (struct packet_output){ write_packets, flush_packets, true };
	file->fd = -1;
	file->compressed = ends_with(path, ".gz");
	if (file->compressed &&
	    deflateInit2(&file->deflater, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		err = fail_no_memory();
	else
		err = open_output(file, path, must_be_new);
	if (err) {
		capture_file_discard(file);
		return err;
	}
	*result = file;
	return 0;
}

int capture_file_create(const char *path, struct capture_file **result)
{
	return create(path, false, result);
}

int capture_file_create_new(const char *path, struct capture_file **result)
{
	return create(path, true, result);
}

struct packet_output *capture_file_output(struct capture_file *file)
{
	return &file->output;
}

u64 capture_file_size(const struct capture_file *file)
{
	return file->size;
}

int capture_file_finish(struct capture_file *file)
{
	if (file->compressed && !file->error && !file->is_finished) {
		write_compressed(file, NULL, 0, Z_FINISH);
		if (file->error)
			cut_back(file);
	}
	file->is_finished = true;
	return flush_packets(&file->output);
}

int capture_file_close(struct capture_file *file)
{
	int err;

	if (!file)
		return 0;
	capture_file_finish(file);
	if (close(file->fd) && errno != EINTR && !file->error)
		file->error = errno;
	err = flush_packets(&file->output);
	free_file(file);
	return err;
}

void capture_file_discard(struct capture_file *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	if (file->created)
		unlink(file->path);
	if (file->old_path && rename(file->old_path, file->path))
		notice("the earlier capture stays in %s: %s", file->old_path, strerror(errno));
	free_file(file);
}
