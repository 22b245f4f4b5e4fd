// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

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
