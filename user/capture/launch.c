// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/launch.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/signals.h"
#include "runtime/runtime.h"
#include "util/error.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

#define LINKER_CACHE "/etc/ld.so.cache"

typedef int (*library_visitor)(const char *path, bool is_linked, void *context);

static int check_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return errno == EACCES ? -EACCES : -ENOENT;
	return S_ISREG(status.st_mode) && !access(path, X_OK) ? 0 : -EACCES;
}

int launch_find(struct launch *launch)
{
	const char *name = launch->arguments[0], *folders = getenv("PATH") ?: "/bin:/usr/bin";
	int err = -ENOENT;

	if (strchr(name, '/')) {
		snprintf(launch->path, sizeof(launch->path), "%s", name);
		err = check_executable(name);
		folders = NULL;
	}
	while (folders && err) {
		int length = (int)strcspn(folders, ":"), result;

		snprintf(launch->path, sizeof(launch->path), "%.*s/%s", length ?: 1,
			 length ? folders : ".", name);
		result = check_executable(launch->path);
		err = result == -ENOENT ? err : result;
		folders = folders[length] ? folders + length + 1 : NULL;
	}
	return err ? fail(-err, "cannot run '%s': %s; check its path and its mode", name,
			  strerror(-err)) :
		     0;
}

int launch_find_user(struct launch *launch)
{
	u64 uid;

	if (!launch->user_name)
		return 0;
	launch->user = getpwnam(launch->user_name);
	if (!launch->user && !parse_count(launch->user_name, &uid) && uid == (uid_t)uid)
		launch->user = getpwuid(uid);
	return launch->user ?
		       0 :
		       fail(ENOENT, "there is no user '%s'; check it with 'id'", launch->user_name);
}

static bool become_user(const struct passwd *user)
{
	return !user || (!initgroups(user->pw_name, user->pw_gid) && !setgid(user->pw_gid) &&
			 !setuid(user->pw_uid) && !setenv("HOME", user->pw_dir, 1) &&
			 !setenv("USER", user->pw_name, 1) && !setenv("LOGNAME", user->pw_name, 1));
}

static int wait_for(pid_t pid)
{
	int status = 0;

	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* "\tlibarmnn.so.22 => /usr/lib/libarmnn.so.22 (0x00007f...)" */
static int visit_listing(FILE *listing, library_visitor visit, void *context)
{
	size_t capacity = 0;
	char *line = NULL;
	int err = 0;

	while (!err && getline(&line, &capacity, listing) > 0) {
		char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
		char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");

		if (!end || end <= path || !strchr(path, '/'))
			continue;
		end[-1] = '\0';
		err = visit(path, true, context);
	}
	err = err ?: check_end_of_file(listing, "the dynamic linker's list");
	free(line);
	return err;
}

/* The program's own dynamic linker knows its run path and all else. It runs none of the program. */
static int ask_linker(const struct passwd *user, const char *linker, const char *program,
		      library_visitor visit, void *context)
{
	FILE *listing;
	int ends[2], err;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return fail(errno, "cannot make a pipe: %s", strerror(errno));
	pid = fork();
	if (!pid) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
		if (become_user(user))
			execl(linker, linker, "--list", program, NULL);
		_exit(127);
	}
	close(ends[1]);
	listing = pid > 0 ? fdopen(ends[0], "r") : NULL;
	err = listing ? visit_listing(listing, visit, context) :
			fail(errno, "cannot run %s: %s", linker, strerror(errno));
	listing ? fclose(listing) : close(ends[0]);
	if (pid > 0)
		wait_for(pid);
	return err;
}

static int visit_linked(const struct launch *launch, library_visitor visit, void *context)
{
	const char *command = launch->path;
	int fd = open(command, O_RDONLY | O_CLOEXEC), err;
	u64 failures = memory_failures();
	struct image *image = NULL;
	char program[PATH_MAX];

	if (fd < 0)
		return 0;
	err = image_open(fd, &image);
	if (err)
		err = err == -ENOEXEC ? 0 :
					fail(-err, "cannot trace %s: %s", command, error_text());
	else if (realpath(command, program))
		err = visit(program, true, context) ?:
			      image_interpreter(image) ?
			      ask_linker(launch->user, image_interpreter(image), program, visit,
					 context) :
			      0;
	image_close(image);
	close(fd);
	return fail_if_starved(failures) ?: err;
}

/* Every version of the cache ends in a table of C strings, among them the full paths. */
static int visit_cache(const char *prefix, library_visitor visit, void *context)
{
	FILE *cache = fopen(LINKER_CACHE, "re");
	size_t capacity = 0;
	char *text = NULL;
	int err = 0;

	if (!cache)
		return is_shortage(errno) ?
			       fail(errno, "cannot read " LINKER_CACHE ": %s", strerror(errno)) :
			       0;
	while (!err && getdelim(&text, &capacity, '\0', cache) > 0)
		if (*text == '/' && starts_with(strrchr(text, '/') + 1, prefix))
			err = visit(text, false, context);
	err = err ?: check_end_of_file(cache, LINKER_CACHE);
	free(text);
	fclose(cache);
	return err;
}

static int visit_folders(const char *folders, const char *prefix, library_visitor visit,
			 void *context)
{
	int err = 0;

	while (!err && *folders) {
		int length = (int)strcspn(folders, ":");
		char pattern[PATH_MAX];
		glob_t found = { 0 };

		snprintf(pattern, sizeof(pattern), "%.*s/%s*", length ?: 1, length ? folders : ".",
			 prefix);
		if (glob(pattern, 0, NULL, &found) == GLOB_NOSPACE)
			err = fail_no_memory();
		for (size_t i = 0; !err && i < found.gl_pathc; i++)
			err = visit(found.gl_pathv[i], false, context);
		globfree(&found);
		folders += length + !!folders[length];
	}
	return err;
}

int for_each_library_named(const char *prefix, library_visitor visit, void *context)
{
	return visit_folders(getenv("LD_LIBRARY_PATH") ?: "", prefix, visit, context) ?:
		       visit_cache(prefix, visit, context);
}

int for_each_system_library(library_visitor visit, void *context)
{
	int err = 0;

	for (const struct runtime *const *runtime = runtimes; !err && *runtime; runtime++)
		err = for_each_library_named((*runtime)->library_prefix, visit, context);
	return err;
}

int launch_for_each_library(const struct launch *launch, library_visitor visit, void *context)
{
	return visit_linked(launch, visit, context) ?: for_each_system_library(visit, context);
}

static void become_command(const struct launch *launch, int report)
{
	int code;

	if (launch->redirects_output)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	signals_restore();
	if (become_user(launch->user))
		execvp(launch->path, launch->arguments);
	code = errno;
	_exit(write(report, &code, sizeof(code)) < 0 ? 126 : 127);
}

int launch_start(struct launch *launch)
{
	int ends[2], code = 0;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return fail(errno, "cannot make a pipe: %s", strerror(errno));
	pid = fork();
	if (!pid)
		become_command(launch, ends[1]);
	if (pid < 0)
		code = errno;
	close(ends[1]);
	if (pid > 0 && read(ends[0], &code, sizeof(code)) > 0)
		wait_for(pid);
	close(ends[0]);
	if (code)
		return fail(code, "cannot run '%s': %s", launch->arguments[0], strerror(code));
	launch->pid = pid;
	return 0;
}

int launch_wait(struct launch *launch)
{
	int status = wait_for(launch->pid);

	launch->pid = 0;
	return status;
}
