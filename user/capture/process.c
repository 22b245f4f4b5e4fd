// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/process.h"

#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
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

int process_inspect(pid_t id, struct process_info *info)
{
	const char *field;
	char status[512];

	if (read_small_file(status, sizeof(status), "/proc/%d/status", id) ||
	    !(field = strstr(status, "\nTgid:")))
		return fail(ESRCH, "there is no process with pid %d; check it with ps", id);
	info->pid = (pid_t)strtol(field + strlen("\nTgid:"), NULL, 10);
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
		return errno != EMFILE && errno != ENFILE && errno != ENOMEM;
	has_exited = poll(&(struct pollfd){ fd, POLLIN }, 1, 0) > 0;
	close(fd);
	return has_exited;
}

/* "start-end rwxp offset major:minor inode   path" */
static bool parse_mapping(char *line, struct mapping *mapping)
{
	unsigned int major;

	mapping->start = strtoull(line, &line, 16);
	mapping->end = strtoull(line + 1, &line, 16);
	if (strlen(line) < sizeof(" rwxp 0 0:0 0") || line[3] != 'x')
		return false;
	mapping->offset = strtoull(line + sizeof(" rwxp"), &line, 16);
	major = strtoul(line, &line, 16);
	mapping->device = makedev(major, strtoul(line + 1, &line, 16));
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
	struct mapping mapping;
	size_t capacity = 0;
	FILE *maps;
	int err = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", info->live_thread);
	maps = fopen(path, "re");
	if (!maps)
		return fail(errno, "cannot read the mappings of pid %d (%s)%s", info->pid,
			    strerror(errno), errno == EACCES ? "; run as root, with sudo" : "");
	while (!err && getline(&line, &capacity, maps) > 0) {
		if (!parse_mapping(line, &mapping))
			continue;
		snprintf(mapping.location, sizeof(mapping.location), "/proc/%d/map_files/%llx-%llx",
			 info->live_thread, mapping.start, mapping.end);
		err = visit(&mapping, context);
	}
	free(line);
	fclose(maps);
	return err;
}
