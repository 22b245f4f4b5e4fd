// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/error.h"
#include "util/file.h"

/* A thread that has exited has no memory to show. */
static bool has_memory(pid_t tid)
{
	char text[8];

	return read_small_file(text, sizeof(text), "/proc/%d/maps", tid) == -EACCES || *text;
}

static pid_t find_live_thread(pid_t pid)
{
	const struct dirent *entry;
	pid_t found = 0;
	char path[32];
	DIR *threads;

	if (has_memory(pid))
		return pid;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return 0;
	while (!found && (entry = readdir(threads))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid && has_memory(tid))
			found = tid;
	}
	closedir(threads);
	return found;
}

/* 0 if there is no such task. */
static pid_t read_status_field(pid_t id, const char *name)
{
	const char *field;
	char status[512];

	read_small_file(status, sizeof(status), "/proc/%d/status", id);
	field = strstr(status, name);
	return field ? (pid_t)strtol(field + strlen(name), NULL, 10) : 0;
}

int process_inspect(pid_t id, struct process_info *info)
{
	info->pid = read_status_field(id, "\nTgid:");
	if (!info->pid)
		return fail(ESRCH, "there is no process with pid %d; see 'nnsnoop list'", id);
	read_small_file(info->name, sizeof(info->name), "/proc/%d/comm", info->pid);
	info->live_thread = find_live_thread(info->pid);
	if (!info->live_thread)
		return fail(ESRCH,
			    "pid %d (%s) has exited, or is a kernel thread; check it with ps", id,
			    info->name);
	return 0;
}

bool process_has_exited(pid_t pid)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	bool has_exited;

	if (fd < 0)
		return !is_shortage(errno);
	has_exited = poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
	close(fd);
	return has_exited;
}

/* "start-end rwxp offset major:minor inode   path" */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	mapping->start = strtoull(line, &line, 16);
	mapping->end = strtoull(line + 1, &line, 16);
	if (strlen(line) < sizeof(" rwxp 0 0:0 0") || line[3] != 'x')
		return false;
	mapping->offset = strtoull(line + sizeof(" rwxp"), &line, 16);
	line += strspn(line, " ");
	line += strcspn(line, " ");
	mapping->inode = strtoull(line, &line, 10);
	line[strcspn(line, "\n")] = '\0';
	mapping->path = line + strspn(line, " ");
	return mapping->inode;
}

int process_for_each_mapping(const struct process_info *info,
			     int (*visit)(const struct mapping *mapping, void *context),
			     void *context)
{
	char path[32], *line = NULL;
	struct mapping mapping = { info->pid, info->live_thread };
	size_t capacity = 0;
	FILE *maps;
	int err = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", info->live_thread);
	maps = fopen(path, "re");
	if (!maps)
		return fail(errno, "cannot read the mappings of pid %d (%s)%s", info->pid,
			    strerror(errno),
			    errno == EACCES ? "; use sudo, or give CAP_SYS_PTRACE" : "");
	while (!err && getline(&line, &capacity, maps) > 0)
		if (parse_mapping(line, &mapping))
			err = visit(&mapping, context);
	err = err ?: check_end_of_file(maps, path);
	free(line);
	fclose(maps);
	return err;
}

int process_check_procfs(void)
{
	char link[16] = "";

	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	    strtol(link, NULL, 10) == getpid())
		return 0;
	return fail(ENOTSUP, "/proc does not show this PID namespace; mount one that does, as "
			     "'unshare --mount-proc' does");
}

int process_for_each(int (*visit)(const struct process_info *info, void *context), void *context)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;
	struct process_info info;
	int err = 0;

	if (!processes)
		return fail(errno, "cannot read /proc: %s", strerror(errno));
	while (!err && (entry = readdir(processes))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid && !process_inspect(pid, &info))
			err = visit(&info, context);
	}
	closedir(processes);
	return err;
}

bool process_is_descendant(pid_t pid)
{
	/* Pids can be reused during the walk, and so form a loop. */
	for (int depth = 0; pid && depth < 1000; depth++) {
		pid = read_status_field(pid, "\nPPid:");
		if (pid == getpid())
			return true;
	}
	return false;
}

bool process_read(pid_t tid, u64 address, void *buffer, size_t size)
{
	char path[32];
	bool is_read;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	is_read = pread(fd, buffer, size, (off_t)address) == (ssize_t)size;
	close(fd);
	return is_read;
}

static int open_inode(const char *path, ino_t inode)
{
	int fd = open_regular_file(path);
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && status.st_ino == inode))
		return fd;
	close(fd);
	return -ENOENT;
}

/* The link to a mapping is exact, but needs privilege and goes with the process. */
int mapping_open(const struct mapping *mapping)
{
	char link[80], rooted[PATH_MAX + 32];
	int fd;

	snprintf(link, sizeof(link), "/proc/%d/map_files/%llx-%llx", mapping->tid, mapping->start,
		 mapping->end);
	snprintf(rooted, sizeof(rooted), "/proc/%d/root%s", mapping->tid, mapping->path);
	fd = open_inode(link, mapping->inode);
	if (fd < 0)
		fd = open_inode(rooted, mapping->inode);
	if (fd < 0)
		fd = open_inode(mapping->path, mapping->inode);
	if (fd < 0)
		fd = open_regular_file(link);
	return fd == -ENOENT ? fail(ESRCH, "it was gone before it could be read") : fd;
}
