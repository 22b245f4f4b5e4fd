// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"
#include "util/hash.h"

int open_regular_file(const char *path)
{
	int handle = open(path, O_PATH | O_CLOEXEC), fd;
	struct stat status;
	char link[32];

	if (handle < 0)
		return fail(errno, "%s", strerror(errno));
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (fstat(handle, &status) || !S_ISREG(status.st_mode))
		fd = fail(ENOEXEC, "it is not a regular file");
	else if ((fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
		fd = fail(errno, "%s", strerror(errno));
	close(handle);
	return fd;
}

u64 file_version(const struct stat *status)
{
	const u64 parts[] = { status->st_dev, status->st_ino, status->st_size,
			      status->st_mtim.tv_sec, status->st_mtim.tv_nsec };
	u64 version = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		version = hash_mix(version, parts[i]);
	return version;
}

int read_small_file(char *text, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	ssize_t length;
	va_list args;
	int fd, err;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	text[0] = '\0';
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	length = read(fd, text, size - 1);
	err = length < 0 ? -errno : 0;
	close(fd);
	if (length > 0)
		text[length - (text[length - 1] == '\n')] = '\0';
	return err;
}

int check_end_of_file(FILE *stream, const char *name)
{
	return feof(stream) ? 0 : fail(errno, "cannot read %s: %s", name, strerror(errno));
}
