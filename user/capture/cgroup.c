// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/error.h"
#include "util/file.h"

static int open_folder(const char *mount_point, const char *path)
{
	struct statfs filesystem;
	char folder[PATH_MAX];
	int fd;

	snprintf(folder, sizeof(folder), "%s%s%s", mount_point, *mount_point ? "/" : "", path);
	fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || (!fstatfs(fd, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC))
		return fd;
	close(fd);
	return -1;
}

int cgroup_open(const char *path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	int fd = open_folder("", path);

	while (fd < 0 && mounts && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			fd = open_folder(mount->mnt_dir, path);
	if (mounts)
		endmntent(mounts);
	if (fd < 0)
		return fail(ENOENT,
			    "'%s' is not a version 2 cgroup; 'nnsnoop list' shows those in use",
			    path);
	return fd;
}

/* The unified hierarchy's line, "0::PATH", is the last. */
void cgroup_of_process(pid_t pid, char *path, size_t size)
{
	char lines[4 * PATH_MAX] = "\n";
	const char *line;

	read_small_file(lines + 1, sizeof(lines) - 1, "/proc/%d/cgroup", pid);
	line = strstr(lines, "\n0::");
	snprintf(path, size, "%s", line ? line + strlen("\n0::") : "");
}
