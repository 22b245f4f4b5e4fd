// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps the probes on the files that the targets really have mapped. */
#include "capture/targets.h"

#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

#define MAX_COMPLAINTS 1024

/* By then the other threads of a process that is exiting as a whole have followed. */
#define EXIT_SETTLING_NS (20 * NSEC_PER_MSEC)

static int report_gap(struct targets *targets, u64 since_ns, const char *reason)
{
	struct loss loss = { since_ns, monotonic_ns(), .reason = reason };

	return targets->is_recording ?
		       decoder_report_loss(&targets->libraries.collector->decoder, &loss) :
		       0;
}

static int report_late_start(struct targets *targets, u64 since_ns, const char *path)
{
	char reason[512];

	if (!targets->is_recording)
		return 0;
	notice("probing %s", path);
	snprintf(reason, sizeof(reason), "%s was probed only from the end of this gap", path);
	return report_gap(targets, since_ns, reason);
}

/* A refusal ends only the start of a capture by pid or command. Otherwise it is said, once. */
static int refuse(struct search *search, int err, bool is_in_use)
{
	struct targets *targets = search->targets;
	u64 key = text_hash(error_text());

	if (err == -ENOENT || err == -ENOMEM || search->is_refusal_in_use)
		return err == -ENOMEM ? err : 0;
	if (err == -EBUSY && !targets->rescan_since_ns)
		targets->rescan_since_ns = search->since_ns ?: monotonic_ns();
	snprintf(search->refusal, sizeof(search->refusal), "%s%s", error_text(),
		 (err == -EPERM || err == -EACCES) && !strstr(error_text(), "use sudo") ?
			 "; use sudo, or give the capabilities in installing.rst" :
			 "");
	if (!targets->is_recording && !targets->options->all) {
		search->is_refusal_in_use = is_in_use;
		return 0;
	}
	if (hashmap_get(&targets->complaints, key) || targets->complaints.count == MAX_COMPLAINTS)
		return 0;
	notice("%s", search->refusal);
	return hashmap_put(&targets->complaints, key, targets) ?:
		       report_gap(targets, search->since_ns, search->refusal);
}

/* Only a file with a runtime's name is worth a complaint for being unreadable or 32-bit. */
static int add_library(struct search *search, int fd, const char *path, struct library **library)
{
	int err = libraries_add(&search->targets->libraries, fd, path, library);

	if (err && err != -ENOTSUP && err != -EBUSY && err != -ENOMEM && !is_runtime_name(path))
		return -ENOENT;
	return err;
}

int discovery_try_path(const char *path, bool is_in_use, void *context)
{
	struct search *search = context;
	struct library *library;
	int err = add_library(search, open_regular_file(path), path, &library);

	if (err)
		return refuse(search, err, is_in_use);
	search->nr_probed++;
	err = libraries_probe(&search->targets->libraries, library, 0);
	return min(err, 0);
}

static bool has_inode(const struct libraries *libraries, ino_t inode)
{
	for (int i = 0; i < MAX_LIBRARIES; i++)
		if (libraries->slots[i] && libraries->slots[i]->mapped_inode == inode)
			return true;
	return false;
}

static int try_mapping(const struct mapping *mapping, void *context)
{
	struct search *search = context;
	struct targets *targets = search->targets;
	const struct awaited *awaited =
		targets->options->nr_pids ? targets_find(targets, mapping->pid) : NULL;
	u32 roles = targets->libraries.roles | targets->libraries.window_roles;
	int fd = mapping_open(mapping), is_new;
	struct library *library;
	int err;

	/* A short-lived process in a container is gone, but its file is one that we have. */
	if (fd < 0 && has_inode(&targets->libraries, mapping->inode))
		return 0;
	err = add_library(search, fd, mapping->path, &library);
	if (err)
		return refuse(search, err, true);
	library->user = mapping->pid;
	library->mapped_inode = mapping->inode;
	library->used_ns = monotonic_ns();
	is_new = libraries_probe(&targets->libraries, library,
				 awaited && !awaited->is_unfiltered ? awaited->pid : 0);
	err = is_new < 0 ? is_new :
	      search->checks_breakpoints && (roles & ROLE_BIT(library->plan->sites[0].role)) ?
			   library_check_breakpoints(library, mapping) :
			   0;
	if (err)
		return refuse(search, err, true);
	search->nr_probed++;
	return is_new ? report_late_start(targets, search->since_ns, library->path) : 0;
}

int discovery_scan_process(const struct process_info *info, void *context)
{
	struct search *search = context;
	int err;

	search->checks_breakpoints = true;
	err = process_for_each_mapping(info, try_mapping, search);
	search->nr_hidden += err == -EACCES;
	/* Among all processes, some will have gone, and some are not ours to look at. */
	return search->targets->options->nr_pids ||
			       (err != -ENOENT && err != -ESRCH && err != -EACCES) ?
		       err :
		       0;
}

static int scan_if_target(const struct process_info *info, void *context)
{
	struct search *search = context;
	struct targets *targets = search->targets;
	int err;

	if (targets->options->nr_pids ?
		    !targets_find(targets, info->pid) :
		    targets->options->command && !process_is_descendant(info->pid))
		return 0;
	err = discovery_scan_process(info, search);
	return err == -ENOENT || err == -ESRCH ? 0 : err;
}

static int on_mapping(struct watcher *watcher, const struct mapping *mapping, u64 time)
{
	struct search search = { container_of(watcher, struct targets, watcher), time };

	if (search.targets->options->nr_pids && !targets_find(search.targets, mapping->pid))
		return 0;
	return try_mapping(mapping, &search);
}

static void on_leader_exit(struct watcher *watcher, pid_t pid, u64 time)
{
	struct awaited *awaited = targets_find(container_of(watcher, struct targets, watcher), pid);

	if (awaited && !awaited->is_unfiltered)
		awaited->leader_exit_ns = time;
}

int discovery_open(struct targets *targets)
{
	targets->watcher.mapped = on_mapping;
	targets->watcher.leader_exited = targets->options->nr_pids ? on_leader_exit : NULL;
	return watcher_open(&targets->watcher, targets->options->command, targets->epoll);
}

static bool is_filtered_for(const struct library *library, pid_t pid)
{
	for (size_t i = 0; library && i < library->nr_probes; i++)
		if (library->probes[i].pid == pid)
			return true;
	return false;
}

/*
 * When the main thread exits, a perf-event link falls silent. A uprobe_multi link does so only if
 * that was because another thread called exec, which leaves a new main thread.
 */
static int lift_filter(struct targets *targets, struct awaited *awaited, u64 since_ns)
{
	struct collector *collector = targets->libraries.collector;
	struct process_info info;
	bool was_blind;
	int err = 0;

	if (process_inspect(awaited->pid, &info))
		return 0;
	was_blind = !collector->programs.linker.has_multi_links || info.live_thread == info.pid;
	awaited->is_unfiltered = true;
	for (int i = 0; err >= 0 && i < MAX_LIBRARIES; i++) {
		struct library *library = targets->libraries.slots[i];

		if (!is_filtered_for(library, awaited->pid))
			continue;
		err = libraries_probe(&targets->libraries, library, 0);
		if (err >= 0 && was_blind)
			err = report_late_start(targets, since_ns, library->path);
	}
	if (was_blind)
		decoder_note_blindness(&collector->decoder, awaited->pid, since_ns, monotonic_ns());
	return min(err, 0);
}

int discovery_update(struct targets *targets, u64 *wake_ns)
{
	int err = watcher_drain(&targets->watcher);

	for (size_t i = 0; !err && i < targets->nr_awaited; i++) {
		struct awaited *awaited = &targets->awaited[i];
		u64 since_ns = awaited->leader_exit_ns;

		if (since_ns && monotonic_ns() < since_ns + EXIT_SETTLING_NS) {
			*wake_ns = min(*wake_ns, since_ns + EXIT_SETTLING_NS);
		} else if (since_ns) {
			awaited->leader_exit_ns = 0;
			err = lift_filter(targets, awaited, since_ns);
		}
	}
	if (targets->watcher.has_overflowed && !targets->rescan_since_ns)
		targets->rescan_since_ns = targets->watched_ns;
	targets->watcher.has_overflowed = false;
	targets->watched_ns = monotonic_ns();
	return err;
}

int discovery_check_files(struct targets *targets)
{
	int err = 0;

	for (int i = 0; !err && i < MAX_LIBRARIES; i++) {
		struct library *library = targets->libraries.slots[i];
		char reason[512];

		if (!library || !library_is_stale(library))
			continue;
		targets->rescan_since_ns = targets->rescan_since_ns ?: monotonic_ns();
		snprintf(reason, sizeof(reason), "%s is being changed, so its probes were removed",
			 library->path);
		err = libraries_drop(&targets->libraries, library) ?:
			      report_gap(targets, targets->rescan_since_ns, reason);
		notice("%s", reason);
	}
	return err;
}

int discovery_sweep(struct targets *targets)
{
	struct search search = { targets, targets->rescan_since_ns };

	targets->rescan_since_ns = 0;
	return (search.since_ns ? process_for_each(scan_if_target, &search) : 0) ?:
		       libraries_collect_garbage(&targets->libraries);
}
