/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A command that we start, and the libraries that it can be expected to load. */
#ifndef NNSNOOP_CAPTURE_LAUNCH_H
#define NNSNOOP_CAPTURE_LAUNCH_H

#include <limits.h>
#include <pwd.h>
#include <sys/types.h>

#include "util/base.h"

struct launch {
	char *const *arguments;
	char path[PATH_MAX];
	const char *user_name; /* NULL to stay as we are */
	struct passwd *user;
	bool redirects_output; /* to standard error, because the capture has standard output */
	pid_t pid;
};

int launch_find_user(struct launch *launch);
/* Finds the command as a shell would. Fails with -ENOENT or -EACCES. */
int launch_find(struct launch *launch);

/*
 * Calls @visit, until it fails, with the executable and each library that it links (@is_linked),
 * then with each runtime library of the system and of LD_LIBRARY_PATH.
 */
int launch_for_each_library(const struct launch *launch,
			    int (*visit)(const char *path, bool is_linked, void *context),
			    void *context);

/* The last part of that alone. */
int for_each_system_library(int (*visit)(const char *path, bool is_linked, void *context),
			    void *context);

/* The same for any library whose file name starts with @prefix. */
int for_each_library_named(const char *prefix,
			   int (*visit)(const char *path, bool is_linked, void *context),
			   void *context);

int launch_start(struct launch *launch);
/* Returns the status that a shell would give. */
int launch_wait(struct launch *launch);

#endif
