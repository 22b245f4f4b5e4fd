// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/output_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/text.h"

static bool identify(const char *path, int standard_fd, struct stat *status)
{
	return !(strcmp(path, "-") ? stat(path, status) : fstat(standard_fd, status));
}

static int refuse_inputs(const char *path, char *const *inputs, int nr_inputs)
{
	struct stat output, input;

	if (!identify(path, STDOUT_FILENO, &output) || !S_ISREG(output.st_mode))
		return 0;
	for (int i = 0; i < nr_inputs; i++)
		if (identify(inputs[i], STDIN_FILENO, &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return fail(EINVAL,
				    "the input '%s' is also the output; write to another file",
				    inputs[i]);
	return 0;
}

static int fail_to_write(const struct output_file *file)
{
	return fail(errno, "cannot write %s: %s", file->path, strerror(errno));
}

int output_file_open(struct output_file *file, const char *path, char *const *inputs, int nr_inputs)
{
	int err = refuse_inputs(path, inputs, nr_inputs);
	struct stat old;
	bool exists;

	*file = (struct output_file){ stdout, "to standard output" };
	if (err || !strcmp(path, "-"))
		return err;
	file->path = path;
	exists = !lstat(path, &old);
	/* A rename would replace a link, a pipe or a device rather than write to it. */
	if (exists && !S_ISREG(old.st_mode)) {
		file->stream = fopen(path, "we");
		return file->stream ? 0 : fail_to_write(file);
	}
	file->draft = text_format("%s.%d.part", path, getpid());
	if (!file->draft)
		return -ENOMEM;
	file->stream = fopen(file->draft, "wxe");
	if (!file->stream) {
		err = fail_to_write(file);
		free(file->draft);
	} else if (exists && fchmod(fileno(file->stream), old.st_mode & 0777)) {
		err = output_file_close(file, fail_to_write(file));
	}
	return err;
}

int output_file_close(struct output_file *file, int err)
{
	if ((fflush(file->stream) || ferror(file->stream)) && !err)
		err = fail_to_write(file);
	if (file->stream != stdout && fclose(file->stream) && !err)
		err = fail_to_write(file);
	if (file->draft && !err && rename(file->draft, file->path))
		err = fail_to_write(file);
	if (file->draft && err)
		unlink(file->draft);
	free(file->draft);
	return err;
}
