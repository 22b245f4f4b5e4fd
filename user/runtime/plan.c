// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "runtime/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/code.h"
#include "runtime/ggml.h"
#include "util/error.h"
#include "util/text.h"

const struct runtime *const runtimes[] = {
	&armnn_runtime,
	&ggml_runtime,
	&ggml_cpu_runtime,
	NULL,
};

static int derive_with(const struct runtime *runtime, struct image *image, struct plan **result)
{
	struct plan *plan = calloc(1, sizeof(*plan));
	struct code code;
	int err;

	if (!plan)
		return fail_no_memory();
	plan->runtime = runtime;
	plan->architecture = image_architecture(image);
	err = code_open(&code, image) ?: runtime->derive(&code, plan);
	code_close(&code);
	if (err) {
		free(plan);
		return err == -ENOMEM ? err :
					fail(ENOTSUP, "this build of %s cannot be traced: %s",
					     runtime->name, error_text());
	}
	*result = plan;
	return 0;
}

static int find_runtime(struct image *image, const struct runtime **result)
{
	bool has_functions = false;

	for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
		int err;

		if (!image_mentions(image, (*runtime)->symbol_prefix))
			continue;
		err = has_functions ? 0 : image_read_functions(image);
		has_functions = true;
		*result = *runtime;
		if (err || image_find_function(image, (*runtime)->symbol_prefix))
			return err;
	}
	return fail(ENOENT, "it has no supported runtime");
}

int plan_derive(int fd, struct plan **result)
{
	const struct runtime *runtime;
	u64 failures = memory_failures();
	struct image *image;
	int err = image_open(fd, &image);

	if (err)
		return err;
	err = find_runtime(image, &runtime) ?: derive_with(runtime, image, result);
	image_close(image);
	if (!err && memory_failures() != failures) {
		free(*result);
		*result = NULL;
	}
	return fail_if_starved(failures) ?: err;
}

bool is_runtime_name(const char *path)
{
	for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
		if (starts_with(basename(path), (*runtime)->library_prefix))
			return true;
	return false;
}

const char *site_role_name(enum site_role role)
{
	static const char *const names[NR_SITE_ROLES] = {
		"begin", "first", "step",   "end",  "throw", "load",   "retire", "graph",
		"done",	 "split", "resume", "node", "call",  "return", "tail",
	};

	return names[role];
}

int plan_add_site(struct plan *plan, struct code *code, struct site site)
{
	const struct instruction *instruction = code_decode(code, site.address);

	for (u32 i = 0; i < plan->nr_sites; i++) {
		const struct site *other = &plan->sites[i];

		if (other->address != site.address)
			continue;
		if (other->role == site.role && other->path == site.path &&
		    other->frame_offset == site.frame_offset && other->function == site.function)
			return 0;
		return fail(ENOTSUP, "the instruction at %#llx would have two meanings",
			    site.address);
	}
	if (!instruction || instruction->probe_cost == PROBE_NEVER ||
	    !code_is_boundary(code, site.address) ||
	    !image_code_offset(code->image, site.address, &site.file_offset))
		return fail(ENOTSUP, "%#llx is not certain to be safe to probe", site.address);
	if (plan->nr_sites == MAX_SITES)
		return fail(ENOTSUP, "it would need more than %d probes", MAX_SITES);
	site.is_emulated = instruction->probe_cost == PROBE_EMULATED;
	plan->sites[plan->nr_sites++] = site;
	return 0;
}

void note_missing(char *list, size_t size, const char *what, const char *why)
{
	size_t used = strlen(list);

	snprintf(list + used, size - used, "%s%s (%s)", used ? "; " : "", what, why);
}

void plan_note_missing(struct plan *plan, const char *what, const char *why)
{
	note_missing(plan->missing, sizeof(plan->missing), what, why);
}

int plan_find_operator(const struct plan *plan, const char *name)
{
	for (u32 i = 0; i < plan->nr_operators; i++)
		if (!strcmp(plan->operators[i], name))
			return (int)i;
	return -1;
}
