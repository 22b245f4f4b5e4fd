// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/targets.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/error.h"
#include "util/file.h"

static int await_exit(struct targets *targets, pid_t pid)
{
	struct epoll_event event = { .events = EPOLLIN };
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (fd >= 0)
		targets->awaited[targets->nr_awaited++] = (struct awaited){ pid, fd };
	if (fd < 0 || epoll_ctl(targets->epoll, EPOLL_CTL_ADD, fd, &event))
		return fail(errno, "cannot watch pid %d: %s", pid, strerror(errno));
	return 0;
}

static int probe_named_libraries(struct search *search, pid_t filter)
{
	const struct target_options *options = search->targets->options;
	struct libraries *libraries = &search->targets->libraries;
	struct library *library;
	int err = 0;

	for (size_t i = 0; err >= 0 && i < options->nr_libraries; i++, search->nr_probed++) {
		const char *path = options->libraries[i];

		err = libraries_add(libraries, open_regular_file(path), path, &library) ?:
			      libraries_probe(libraries, library, filter);
	}
	return min(err, 0) ?: named_functions_probe(search, filter);
}

static int probe_process(struct targets *targets, pid_t id)
{
	struct search search = { targets };
	struct process_info info;
	bool has_leader;
	int err = process_inspect(id, &info);

	if (err || targets_find(targets, info.pid))
		return err;
	err = await_exit(targets, info.pid);
	if (err)
		return err;
	has_leader = info.live_thread == info.pid;
	targets_find(targets, info.pid)->is_unfiltered = !has_leader;
	err = probe_named_libraries(&search, has_leader ? info.pid : 0) ?:
		      discovery_scan_process(&info, &search);
	if (err)
		return err;
	if (*search.refusal && !search.nr_probed)
		return fail(ENOTSUP, "cannot trace pid %d (%s): %s", info.pid, info.name,
			    search.refusal);
	if (*search.refusal)
		notice("%s", search.refusal);
	if (!search.nr_probed)
		return fail(
			ENOENT,
			"pid %d (%s) has no supported runtime loaded; see 'nnsnoop list', or name "
			"one that it will load with --library",
			info.pid, info.name);
	return 0;
}

static int probe_command(struct targets *targets)
{
	struct search search = { targets };
	int err = probe_named_libraries(&search, 0) ?:
			  launch_for_each_library(&targets->launch, discovery_try_path, &search);

	if (err)
		return err;
	if (search.is_refusal_in_use)
		return fail(ENOTSUP, "cannot trace %s: %s", targets->launch.path, search.refusal);
	if (*search.refusal)
		notice("%s", search.refusal);
	if (!search.nr_probed)
		notice("%s links no supported runtime; one that it loads is probed a moment later, "
		       "unless you name it with --library",
		       targets->launch.path);
	return 0;
}

static int probe_all(struct targets *targets)
{
	struct search search = { targets };
	int err = probe_named_libraries(&search, 0)			       ?:
			  for_each_system_library(discovery_try_path, &search) ?:
			  process_for_each(discovery_scan_process, &search);

	if (!err && search.nr_hidden)
		notice("cannot look for a runtime in %zu of the processes; that needs CAP_SYS_PTRACE",
		       search.nr_hidden);
	return err;
}

int targets_probe(struct targets *targets)
{
	const struct target_options *options = targets->options;
	/* The watcher comes first, so that nothing falls between it and the search. */
	int err = (options->command ? 0 : process_check_procfs()) ?:
			  named_functions_derive(targets)	  ?:
								    discovery_open(targets);

	if (!err && !options->nr_pids)
		err = options->command ? probe_command(targets) : probe_all(targets);
	for (size_t i = 0; !err && i < options->nr_pids; i++)
		err = probe_process(targets, options->pids[i]);
	return err;
}

int targets_launch(struct targets *targets)
{
	return launch_start(&targets->launch) ?: await_exit(targets, targets->launch.pid);
}

struct awaited *targets_find(struct targets *targets, pid_t pid)
{
	for (size_t i = 0; i < targets->nr_awaited; i++)
		if (targets->awaited[i].pid == pid && targets->awaited[i].fd >= 0)
			return &targets->awaited[i];
	return NULL;
}

/* BPF itself keeps to a command's descendants, and to a cgroup. */
bool targets_include(struct targets *targets, pid_t pid, const char *comm)
{
	const struct target_options *options = targets->options;
	char name[PROCESS_NAME_SIZE];

	if (options->nr_pids)
		return targets_find(targets, pid);
	if (!options->comm || !strncmp(options->comm, comm, COMM_SIZE - 1))
		return true;
	return !read_small_file(name, sizeof(name), "/proc/%d/comm", pid) &&
	       !strncmp(options->comm, name, COMM_SIZE - 1);
}

bool targets_have_exited(struct targets *targets)
{
	bool all = targets->nr_awaited;

	for (size_t i = 0; i < targets->nr_awaited; i++) {
		struct awaited *awaited = &targets->awaited[i];

		if (awaited->fd >= 0 && poll(&(struct pollfd){ awaited->fd, POLLIN }, 1, 0) > 0) {
			/* What it sent last must be read while it still counts as a target. */
			if (!awaited->has_exited) {
				awaited->has_exited = true;
			} else {
				close(awaited->fd);
				awaited->fd = -1;
			}
		}
		all &= awaited->has_exited;
	}
	return all;
}

void targets_release(struct targets *targets)
{
	hashmap_clear(&targets->complaints, NULL);
	watcher_close(&targets->watcher);
	libraries_release(&targets->libraries);
	functions_release(&targets->functions);
	for (size_t i = 0; i < targets->nr_awaited; i++)
		if (targets->awaited[i].fd >= 0)
			close(targets->awaited[i].fd);
}
