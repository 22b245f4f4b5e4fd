// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/reader.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"

static int read_named(int fd, const char *name, struct sink *sink)
{
	struct read_summary summary;
	int err;

	if (isatty(fd))
		return fail(EINVAL, "%s is a terminal; name a capture, or pipe one in", name);
	err = timeline_read_fd(fd, sink, &summary);
	if (err)
		return fail(-err, "cannot read %s: %s", name, error_text());
	if (summary.cut)
		notice("warning: %s is cut short; using everything before the cut", name);
	if (summary.stray_links)
		notice("warning: %s has links to things it does not declare; skipped %llu", name,
		       summary.stray_links);
	return 0;
}

int timeline_read(const char *path, struct sink *sink)
{
	int fd, err;

	if (!strcmp(path, "-"))
		return read_named(STDIN_FILENO, "standard input", sink);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return fail(errno, "cannot open %s: %s; %s", path, strerror(errno),
			    errno == EACCES ? "a capture is private to the user who recorded it" :
					      "name a capture made by 'nnsnoop record'");
	err = read_named(fd, path, sink);
	close(fd);
	return err;
}
