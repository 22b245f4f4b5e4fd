// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/libraries.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/file.h"
#include "util/units.h"

#define MAX_IRRELEVANT 16384
#define CROWDED	       (MAX_LIBRARIES * 3 / 4)
#define IDLE_NS	       (5 * NSEC_PER_SEC)

static void detach(struct library *library)
{
	while (library->nr_probes) {
		struct probe *probe = &library->probes[--library->nr_probes];

		attachment_close(&probe->attachment);
		attachment_close(&probe->window);
	}
}

static void free_library(struct library *library)
{
	detach(library);
	if (library->fd >= 0)
		close(library->fd);
	free(library->probes);
	free(library->plan);
	free(library->path);
	free(library);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Network filesystems say EAGAIN to a lease even when nobody is writing. */
static bool has_leases(int fd)
{
	struct statfs filesystem;

	return !fstatfs(fd, &filesystem) && filesystem.f_type != NFS_SUPER_MAGIC &&
	       filesystem.f_type != CIFS_SUPER_MAGIC && filesystem.f_type != SMB2_SUPER_MAGIC;
}

/*
 * Probes belong to the inode, so after a rewrite in place they would land inside new instructions.
 * A lease holds a writer back until we have let go. Not every filesystem gives one.
 */
static int take_lease(struct library *library)
{
	library->is_leased = !fcntl(library->fd, F_SETLEASE, F_RDLCK);
	library->is_lease_denied = !library->is_leased && errno == EACCES;
	if (!library->is_leased && errno == EAGAIN && has_leases(library->fd))
		return fail(EBUSY,
			    "it is open for writing, so its code may change; try again later");
	return 0;
}

bool library_is_stale(const struct library *library)
{
	struct stat status;

	if (library->is_leased && fcntl(library->fd, F_GETLEASE) != F_RDLCK)
		return true;
	return fstat(library->fd, &status) ||
	       file_version(&status) != file_version(&library->status);
}

static int find_slot(struct libraries *libraries, struct library *library)
{
	/* In turn, so that hits still in a thread's batch are not taken for a newcomer's. */
	for (u64 i = 0; i < MAX_LIBRARIES; i++) {
		library->index = (libraries->last_serial + i) % MAX_LIBRARIES;
		if (!libraries->slots[library->index])
			return 0;
	}
	return fail(EBUSY, "%d libraries are being traced already", MAX_LIBRARIES);
}

static int analyse(struct libraries *libraries, struct library *library, const char *path)
{
	int err = library->plan ? 0 : plan_derive(library->fd, &library->plan);

	if (err)
		return err;
	if (library->plan->architecture != HOST_ARCHITECTURE)
		return fail(ENOTSUP, "it is built for %s",
			    architecture_name(library->plan->architecture));
	library->path = strdup(path);
	if (!library->path)
		return fail_no_memory();
	err = take_lease(library) ?: find_slot(libraries, library);
	if (!err && library_is_stale(library))
		err = fail(EBUSY, "it changed while it was being read; try again later");
	return err ?: collector_set_plan(libraries->collector, library->index, library->plan);
}

static int admit(struct libraries *libraries, struct library *library, const char *path)
{
	u64 version = file_version(&library->status);
	int err;

	if (!library->plan && hashmap_get(&libraries->irrelevant, version))
		return fail(ENOENT, "it has no supported runtime");
	err = analyse(libraries, library, path);
	if (libraries->irrelevant.count == MAX_IRRELEVANT)
		hashmap_clear(&libraries->irrelevant, NULL);
	if (err == -ENOENT && hashmap_put(&libraries->irrelevant, version, libraries))
		return -ENOMEM;
	if (err)
		return err;
	if (*library->plan->missing)
		notice("%s: cannot record %s", path, library->plan->missing);
	library->serial = ++libraries->last_serial;
	library->used_ns = monotonic_ns();
	library->mapped_inode = library->status.st_ino;
	libraries->slots[library->index] = library;
	return 0;
}

int libraries_add(struct libraries *libraries, int fd, const char *path, struct library **result)
{
	struct library *library = fd < 0 ? NULL : calloc(1, sizeof(*library));
	int err;

	if (fd < 0)
		return fail(-fd, "%s: %s", path, error_text());
	if (!library) {
		close(fd);
		return fail_no_memory();
	}
	library->fd = fd;
	fstat(fd, &library->status);
	for (int i = 0; i < MAX_LIBRARIES; i++) {
		*result = libraries->slots[i];
		if (*result && !library_is_of_functions(*result) &&
		    is_same_file(&(*result)->status, &library->status)) {
			free_library(library);
			return 0;
		}
	}
	*result = library;
	err = admit(libraries, library, path);
	if (!err)
		return 0;
	free_library(library);
	return fail(-err, "%s: %s", path, error_text());
}

int libraries_add_plan(struct libraries *libraries, int fd, const char *path, struct plan *plan)
{
	struct library *library = calloc(1, sizeof(*library));
	int err;

	if (!library) {
		close(fd);
		free(plan);
		return fail_no_memory();
	}
	library->fd = fd;
	library->plan = plan;
	fstat(fd, &library->status);
	err = admit(libraries, library, path);
	if (err)
		free_library(library);
	return err ? fail(-err, "%s: %s", path, error_text()) : 0;
}

bool library_is_of_functions(const struct library *library)
{
	return library->plan->runtime == &function_runtime;
}

/*
 * BPF takes a hit for an echo if the thread's last one was at the same site by another attachment.
 * A ggml worker hits no other site, so a probe's attachment has the same number in every window.
 */
int libraries_probe_window(struct libraries *libraries, const struct library *library,
			   struct probe *probe)
{
	struct probe_request request = { library->plan,		  library->fd,
					 library->index,	  probe->pid,
					 libraries->window_roles, probe->number };

	return request.roles ?
		       programs_attach(&libraries->collector->programs, &request, &probe->window) :
		       0;
}

void libraries_close_window(struct libraries *libraries)
{
	libraries->window_roles = 0;
	for (int i = 0; i < MAX_LIBRARIES; i++)
		for (size_t j = 0; libraries->slots[i] && j < libraries->slots[i]->nr_probes; j++)
			closer_add(&libraries->closer, &libraries->slots[i]->probes[j].window);
	closer_start(&libraries->closer);
}

int libraries_probe(struct libraries *libraries, struct library *library, pid_t pid)
{
	struct probe_request request = { library->plan,	   library->fd,
					 library->index,   pid,
					 libraries->roles, ++libraries->last_probe_number };
	struct programs *programs = &libraries->collector->programs;
	struct probe *probe;
	int err;

	for (size_t i = 0; i < library->nr_probes; i++)
		if (!library->probes[i].pid || library->probes[i].pid == pid)
			return 0;
	if (array_reserve(library->probes, library->probe_capacity, library->nr_probes + 1))
		return -ENOMEM;
	probe = &library->probes[library->nr_probes];
	*probe = (struct probe){ pid, .number = request.number };
	/* An inference that is seen to begin must find its layers' probes. */
	err = libraries_probe_window(libraries, library, probe) ?:
		      programs_attach(programs, &request, &probe->attachment);
	if (err) {
		attachment_close(&probe->window);
		return fail(-err, "%s: %s", library->path, error_text());
	}
	if (!library->nr_probes++ && library->is_lease_denied)
		notice("%s: without CAP_LEASE, nothing holds back a rewrite of it while it is probed",
		       library->path);
	return 1;
}

#ifdef __aarch64__
static const u8 breakpoint[] = { 0xa0, 0x00, 0x20, 0xd4 };
#else
static const u8 breakpoint[] = { 0xcc };
#endif

int library_check_breakpoints(const struct library *library, const struct mapping *mapping)
{
	u64 within = library->plan->sites[0].file_offset - mapping->offset;
	u8 code[sizeof(breakpoint)];

	if (within >= mapping->end - mapping->start ||
	    !process_read(mapping->tid, mapping->start + within, code, sizeof(code)) ||
	    !memcmp(code, breakpoint, sizeof(code)))
		return 0;
	return fail(
		ENOTSUP,
		"%s: no breakpoint reached pid %d, as happens when overlayfs copies up a mapped "
		"file; only a restart of the process helps",
		mapping->path, mapping->pid);
}

int libraries_drop(struct libraries *libraries, struct library *library)
{
	int err;

	closer_wait(&libraries->closer);
	detach(library);
	close(library->fd);
	library->fd = -1;
	libraries->slots[library->index] = NULL;
	library->next_dropped = libraries->dropped;
	libraries->dropped = library;
	err = collector_drain(libraries->collector);
	return collector_set_plan(libraries->collector, library->index, NULL) ?: err;
}

static int maps_library(const struct mapping *mapping, void *context)
{
	struct library *library = context;

	if (mapping->inode != library->mapped_inode)
		return 0;
	library->user = mapping->pid;
	library->used_ns = monotonic_ns();
	return 1;
}

static int uses_library(const struct process_info *info, void *context)
{
	return process_for_each_mapping(info, maps_library, context) > 0;
}

static bool is_garbage(struct library *library, bool is_crowded)
{
	struct process_info info;
	struct stat status;

	if (library_is_of_functions(library) || monotonic_ns() - library->used_ns < IDLE_NS)
		return false;
	if ((!is_crowded || !library->user) && !stat(library->path, &status) &&
	    is_same_file(&status, &library->status))
		return false;
	if (!process_inspect(library->user, &info) && uses_library(&info, library))
		return false;
	return !process_for_each(uses_library, library);
}

int libraries_collect_garbage(struct libraries *libraries)
{
	struct library **link = &libraries->dropped, *library;
	int count = 0, err = 0;

	while ((library = *link)) {
		if (decoder_uses_plan(&libraries->collector->decoder, library->plan)) {
			link = &library->next_dropped;
			continue;
		}
		*link = library->next_dropped;
		free_library(library);
	}
	for (int i = 0; i < MAX_LIBRARIES; i++)
		count += !!libraries->slots[i];
	for (int i = 0; !err && i < MAX_LIBRARIES; i++)
		if (libraries->slots[i] && is_garbage(libraries->slots[i], count > CROWDED))
			err = libraries_drop(libraries, libraries->slots[i]);
	return err;
}

void libraries_detach(struct libraries *libraries)
{
	for (int i = 0; i < MAX_LIBRARIES; i++)
		if (libraries->slots[i])
			detach(libraries->slots[i]);
	closer_wait(&libraries->closer);
}

void libraries_release(struct libraries *libraries)
{
	closer_wait(&libraries->closer);
	for (int i = 0; i < MAX_LIBRARIES; i++)
		if (libraries->slots[i])
			free_library(libraries->slots[i]);
	for (struct library *next; libraries->dropped; libraries->dropped = next) {
		next = libraries->dropped->next_dropped;
		free_library(libraries->dropped);
	}
	hashmap_clear(&libraries->irrelevant, NULL);
}
