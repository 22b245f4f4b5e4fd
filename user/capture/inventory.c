// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/inventory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/cgroup.h"
#include "runtime/runtime.h"
#include "util/error.h"
#include "util/file.h"
#include "util/hashmap.h"

struct finding {
	int err;
	struct plan *plan;
	char *refusal;
	pid_t last_pid; /* a file can have several executable mappings */
};

struct inventory {
	void (*visit)(const struct inventory_row *row, void *context);
	void *context;
	const struct process_info *process;
	struct hashmap findings; /* by file version */
	size_t nr_hidden;
};

static void free_finding(void *value)
{
	struct finding *finding = value;

	free(finding->plan);
	free(finding->refusal);
	free(finding);
}

static struct finding *examine(struct inventory *inventory, int fd, u64 version)
{
	struct finding *finding = hashmap_get(&inventory->findings, version);

	if (finding)
		return finding;
	finding = calloc(1, sizeof(*finding));
	if (!finding || hashmap_put(&inventory->findings, version, finding)) {
		free(finding);
		return NULL;
	}
	finding->err = fd < 0 ? fd : plan_derive(fd, &finding->plan);
	finding->refusal = finding->err ? strdup(error_text()) : NULL;
	return finding->err && !finding->refusal ? NULL : finding;
}

static void emit(struct inventory *inventory, const struct mapping *mapping,
		 const struct finding *finding)
{
	const struct plan *plan = finding->plan;
	char cgroup[PATH_MAX];
	struct inventory_row row = { mapping->pid, inventory->process->name, cgroup, mapping->path,
				     .refusal = finding->refusal };

	cgroup_of_process(mapping->tid, cgroup, sizeof(cgroup));
	if (plan) {
		row.runtime = plan->runtime->name;
		row.version = *plan->version ? plan->version : NULL;
		row.missing = *plan->missing ? plan->missing : NULL;
	}
	if (plan && plan->architecture != HOST_ARCHITECTURE)
		row.refusal = "it is built for another architecture";
	inventory->visit(&row, inventory->context);
}

static int visit_mapping(const struct mapping *mapping, void *context)
{
	struct stat status = { .st_ino = mapping->inode };
	int fd = mapping_open(mapping);
	struct finding *finding;

	if (fd >= 0)
		fstat(fd, &status);
	finding = examine(context, fd, file_version(&status));
	if (fd >= 0)
		close(fd);
	if (!finding || finding->err == -ENOMEM)
		return fail_no_memory();
	if (finding->last_pid != mapping->pid && finding->err != -ENOENT &&
	    (!finding->err || finding->err == -ENOTSUP || is_runtime_name(mapping->path)))
		emit(context, mapping, finding);
	finding->last_pid = mapping->pid;
	return 0;
}

static int visit_process(const struct process_info *info, void *context)
{
	struct inventory *inventory = context;
	int err;

	inventory->process = info;
	err = process_for_each_mapping(info, visit_mapping, inventory);
	inventory->nr_hidden += err == -EACCES;
	return err == -ENOMEM ? err : 0;
}

int inventory_take(void (*visit)(const struct inventory_row *row, void *context), void *context,
		   size_t *nr_hidden)
{
	struct inventory inventory = { visit, context };
	int err = process_check_procfs() ?: process_for_each(visit_process, &inventory);

	hashmap_clear(&inventory.findings, free_finding);
	*nr_hidden = inventory.nr_hidden;
	return err;
}
