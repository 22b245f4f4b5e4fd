// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/targets.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/process.h"
#include "util/error.h"

struct search {
	struct targets *targets;
	pid_t filter;
	size_t nr_probed;
	char refusal[512];	/* why a runtime cannot be traced */
	bool is_refusal_in_use; /* and not only one that the target might load */
};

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

static int try_file(struct search *search, const char *location, const char *path, bool is_in_use)
{
	struct libraries *libraries = &search->targets->libraries;
	struct library *library;
	int err = libraries_add(libraries, location, path, &library);

	if (!err) {
		search->nr_probed++;
		return libraries_probe(libraries, library, search->filter);
	}
	if (err == -ENOENT || err == -ENOEXEC || search->is_refusal_in_use)
		return 0;
	search->is_refusal_in_use = is_in_use;
	snprintf(search->refusal, sizeof(search->refusal), "%s%s", error_text(),
		 err == -EPERM || err == -EACCES ? "; run as root, with sudo" : "");
	return err == -ENOMEM ? err : 0;
}

static int try_mapping(const struct mapping *mapping, void *context)
{
	return try_file(context, mapping->location, mapping->path, true);
}

static int try_path(const char *path, bool is_linked, void *context)
{
	return try_file(context, path, path, is_linked);
}

static int probe_named_libraries(struct search *search)
{
	const struct target_options *options = search->targets->options;
	struct libraries *libraries = &search->targets->libraries;
	struct library *library;
	int err = 0;

	for (size_t i = 0; !err && i < options->nr_libraries; i++, search->nr_probed++)
		err = libraries_add(libraries, options->libraries[i], options->libraries[i], &library) ?:
			      libraries_probe(libraries, library, search->filter);
	return err;
}

static int probe_process(struct targets *targets, pid_t id)
{
	struct search search = { targets };
	struct process_info info;
	int err = process_inspect(id, &info);

	if (err || targets_include(targets, info.pid))
		return err;
	/* The kernel's filter goes by the main thread, and is no use once that has exited. */
	search.filter = info.live_thread == info.pid ? info.pid : 0;
	err = await_exit(targets, info.pid)	     ?:
		      probe_named_libraries(&search) ?:
		      process_for_each_mapping(&info, try_mapping, &search);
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
			"pid %d (%s) has no supported runtime loaded; if it will load one, name "
			"that with --library",
			info.pid, info.name);
	return 0;
}

static int probe_command(struct targets *targets)
{
	struct search search = { targets };
	int err = probe_named_libraries(&search) ?:
			  launch_for_each_library(&targets->launch, try_path, &search);

	if (err)
		return err;
	if (search.is_refusal_in_use || (*search.refusal && !search.nr_probed))
		return fail(ENOTSUP, "cannot trace %s: %s", targets->launch.path, search.refusal);
	if (*search.refusal)
		notice("%s", search.refusal);
	if (!search.nr_probed)
		return fail(
			ENOENT,
			"%s links no supported runtime, and the system has none; name the library "
			"with --library",
			targets->launch.path);
	return 0;
}

int targets_probe(struct targets *targets)
{
	const struct target_options *options = targets->options;
	int err = options->command ? probe_command(targets) : 0;

	for (size_t i = 0; !err && i < options->nr_pids; i++)
		err = probe_process(targets, options->pids[i]);
	return err;
}

int targets_launch(struct targets *targets)
{
	return launch_start(&targets->launch) ?: await_exit(targets, targets->launch.pid);
}

bool targets_include(const struct targets *targets, pid_t pid)
{
	/* BPF itself keeps to a command's descendants. */
	if (targets->options->command)
		return true;
	for (size_t i = 0; i < targets->nr_awaited; i++)
		if (targets->awaited[i].pid == pid && targets->awaited[i].fd >= 0)
			return true;
	return false;
}

bool targets_have_exited(struct targets *targets)
{
	bool all = true;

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
	libraries_release(&targets->libraries);
	for (size_t i = 0; i < targets->nr_awaited; i++)
		if (targets->awaited[i].fd >= 0)
			close(targets->awaited[i].fd);
}
