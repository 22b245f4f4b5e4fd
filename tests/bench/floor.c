// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * floor LIBRARY PID: the least that a tracer can cost. Until it is killed, it keeps an empty BPF
 * program on the one emulated instruction that follows each workload.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/links.h"
#include "util/error.h"
#include "util/file.h"

static int load(const struct linker *linker)
{
	int program = load_empty_program(linker_attach_type(linker));

	return program < 0 ? fail(-program, "cannot load BPF: %s", strerror(-program)) : program;
}

static int attach(const char *path, pid_t pid)
{
	struct probe_request request = { .fd = open_regular_file(path),
					 .pid = pid,
					 .roles = ROLE_BIT(SITE_STEP) };
	struct linker linker = { 0 };
	struct attachment attachment;
	struct plan *plan;
	int err = request.fd < 0 ? request.fd : linker_init(&linker);
	int program = err ?: load(&linker);

	err = program < 0 ? program : plan_derive(request.fd, &plan);
	if (err)
		return err;
	request.plan = plan;
	err = linker_attach(&linker, program, &request, &attachment);
	free(plan);
	return err;
}

int main(int argc, char **argv)
{
	if (argc != 3 || attach(argv[1], (pid_t)strtol(argv[2], NULL, 10))) {
		fprintf(stderr, "floor: %s\n", argc == 3 ? error_text() : "give LIBRARY and PID");
		return 1;
	}
	fputs("floor: attached\n", stderr);
	return pause();
}
