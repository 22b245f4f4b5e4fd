// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/reader.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "timeline/decode.h"
#include "util/error.h"

static const char *timeline_name(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

static int timeline_open(const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) :
				     fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return fail(errno, "cannot open %s: %s; %s", timeline_name(path), strerror(errno),
			    errno == EACCES ? "a capture is private to the user who recorded it" :
					      "name a capture made by 'nnsnoop record'");
	if (!isatty(fd))
		return fd;
	close(fd);
	return fail(EINVAL, "%s is a terminal; name a capture, or pipe one in",
		    timeline_name(path));
}

/* Closes @fd, and says how the reading went. */
static int finish(int fd, const char *path, int err, const struct read_summary *summary)
{
	const char *name = timeline_name(path);

	close(fd);
	if (err)
		return fail(-err, "cannot read %s: %s", name, error_text());
	if (summary->cut)
		notice("warning: %s is cut short; using everything before the cut", name);
	if (summary->stray_links)
		notice("warning: %s has links to things it does not declare; skipped %llu", name,
		       summary->stray_links);
	if (summary->unplaced)
		notice("warning: %s does not say which output %llu executions belong to; left out",
		       name, summary->unplaced);
	return 0;
}

int timeline_read(const char *path, struct sink *sink)
{
	struct read_summary summary;
	int fd = timeline_open(path);

	return fd < 0 ? fd : finish(fd, path, timeline_read_fd(fd, sink, &summary), &summary);
}

int timeline_visit(const char *path, struct visitor *visitor, bool *cut)
{
	int err, fd = timeline_open(path);

	if (fd < 0)
		return fd;
	err = timeline_decode(fd, visitor, cut);
	return finish(fd, path, err, &(struct read_summary){ .cut = !err && *cut });
}
