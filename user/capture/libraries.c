// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/libraries.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"

int open_regular_file(const char *path, struct stat *status)
{
	int handle = open(path, O_PATH | O_CLOEXEC), fd;
	char link[32];

	if (handle < 0)
		return fail(errno, "%s", strerror(errno));
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (fstat(handle, status) || !S_ISREG(status->st_mode))
		fd = fail(ENOEXEC, "it is not a regular file");
	else if ((fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
		fd = fail(errno, "%s", strerror(errno));
	close(handle);
	return fd;
}

static void detach(struct library *library)
{
	while (library->nr_probes)
		attachment_close(&library->probes[--library->nr_probes].attachment);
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

static struct library *find_same_file(const struct libraries *libraries, const struct stat *status)
{
	for (int i = 0; i < MAX_LIBRARIES; i++) {
		struct library *library = libraries->slots[i];

		if (library && library->status.st_dev == status->st_dev &&
		    library->status.st_ino == status->st_ino)
			return library;
	}
	return NULL;
}

static int analyse(struct libraries *libraries, struct library *library, const char *path)
{
	int err = plan_derive(library->fd, &library->plan);

	if (err)
		return err;
	if (library->plan->architecture != HOST_ARCHITECTURE)
		return fail(ENOTSUP, "it is built for %s",
			    architecture_name(library->plan->architecture));
	while (library->index < MAX_LIBRARIES && libraries->slots[library->index])
		library->index++;
	if (library->index == MAX_LIBRARIES)
		return fail(ENOTSUP, "%d libraries are being traced already", MAX_LIBRARIES);
	library->path = strdup(path);
	if (!library->path)
		return fail_no_memory();
	return collector_set_plan(libraries->collector, library->index, library->plan);
}

int libraries_add(struct libraries *libraries, const char *location, const char *path,
		  struct library **result)
{
	struct library *library = calloc(1, sizeof(*library));
	int err;

	if (!library)
		return fail_no_memory();
	library->fd = open_regular_file(location, &library->status);
	*result = library->fd < 0 ? NULL : find_same_file(libraries, &library->status);
	err = library->fd < 0 ? library->fd : *result ? 0 : analyse(libraries, library, path);
	if (err || *result) {
		free_library(library);
		return err ? fail(-err, "%s: %s", path, error_text()) : 0;
	}
	if (*library->plan->missing)
		notice("%s: cannot record %s", path, library->plan->missing);
	library->serial = ++libraries->last_serial;
	*result = libraries->slots[library->index] = library;
	return 0;
}

int libraries_probe(struct libraries *libraries, struct library *library, pid_t pid)
{
	struct probe_request request = { library->plan, library->fd, library->index, pid,
					 libraries->roles };
	struct probe *probe;
	int err;

	for (size_t i = 0; i < library->nr_probes; i++)
		if (!library->probes[i].pid || library->probes[i].pid == pid)
			return 0;
	if (array_reserve(library->probes, library->probe_capacity, library->nr_probes + 1))
		return -ENOMEM;
	probe = &library->probes[library->nr_probes];
	probe->pid = pid;
	err = programs_attach(&libraries->collector->programs, &request, &probe->attachment);
	if (err)
		return fail(-err, "%s: %s", library->path, error_text());
	library->nr_probes++;
	return 0;
}

void libraries_detach(struct libraries *libraries)
{
	for (int i = 0; i < MAX_LIBRARIES; i++)
		if (libraries->slots[i])
			detach(libraries->slots[i]);
}

void libraries_release(struct libraries *libraries)
{
	for (int i = 0; i < MAX_LIBRARIES; i++)
		if (libraries->slots[i])
			free_library(libraries->slots[i]);
}
