// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the files of --inference and --span, and probes their functions. */
#include "capture/targets.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

#define FOUND 1

struct file_search {
	const char *name;
	int fd;
};

/* "libfoo.so" is also the name of libfoo.so.1. */
static bool has_name(const char *path, const char *name)
{
	const char *base = basename(path);

	return !strcmp(path, name) || (starts_with(base, name) && strchr(". ", base[strlen(name)]));
}

static int match_path(const char *path, bool is_linked, void *context)
{
	struct file_search *search = context;

	if (!has_name(path, search->name))
		return 0;
	search->fd = open_regular_file(path);
	return FOUND;
}

static int match_mapping(const struct mapping *mapping, void *context)
{
	struct file_search *search = context;

	if (!has_name(mapping->path, search->name))
		return 0;
	search->fd = mapping_open(mapping);
	return FOUND;
}

static bool keeps_looking(int found)
{
	return found != FOUND && !is_shortage(-found);
}

/* What the targets have or will have comes first, because only probes on that very file hit. */
static int open_named_file(const struct targets *targets, const char *name)
{
	struct file_search search = { name };
	struct process_info info;
	int found = 0;

	for (size_t i = 0; keeps_looking(found) && i < targets->options->nr_pids; i++)
		if (!process_inspect(targets->options->pids[i], &info))
			found = process_for_each_mapping(&info, match_mapping, &search);
	if (keeps_looking(found) && strchr(name, '/'))
		found = match_path(name, true, &search);
	if (keeps_looking(found) && targets->options->command)
		found = launch_for_each_library(&targets->launch, match_path, &search);
	if (keeps_looking(found) && !access(name, F_OK))
		found = match_path(name, true, &search);
	if (keeps_looking(found))
		found = for_each_library_named(name, match_path, &search);
	if (is_shortage(-found))
		return found;
	if (found != FOUND)
		return fail(
			ENOENT,
			"%s is not a file, nor a library of the target or the system; give its path",
			name);
	return search.fd < 0 ? fail(-search.fd, "%s: %s", name, error_text()) : search.fd;
}

static bool is_first_of_its_file(const struct function_request *requests, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!strcmp(requests[i].file, requests[index].file))
			return false;
	return true;
}

int named_functions_derive(struct targets *targets)
{
	const struct function_request *requests = targets->options->functions;
	size_t count = targets->options->nr_functions;
	int err = 0;

	targets->libraries.collector->decoder.functions = &targets->functions;
	for (size_t i = 0; !err && i < count; i++) {
		struct plan *plan;
		int fd;

		if (!is_first_of_its_file(requests, i))
			continue;
		fd = open_named_file(targets, requests[i].file);
		if (fd < 0)
			return fd;
		err = functions_derive(&targets->functions, fd, requests + i, count - i, &plan);
		if (err)
			close(fd);
		else
			err = libraries_add_plan(&targets->libraries, fd, requests[i].file, plan);
	}
	return err;
}

int named_functions_probe(struct search *search, pid_t filter)
{
	struct libraries *libraries = &search->targets->libraries;
	int err = 0;

	for (int i = 0; err >= 0 && i < MAX_LIBRARIES; i++) {
		if (!libraries->slots[i] || !library_is_of_functions(libraries->slots[i]))
			continue;
		err = libraries_probe(libraries, libraries->slots[i], filter);
		search->nr_probed++;
	}
	return min(err, 0);
}
