// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/scheduler.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "nnsnoop.skel.h"
#include "util/error.h"

void scheduler_select(struct programs *programs)
{
	struct nnsnoop_bpf *bpf = programs->bpf;

	bpf->rodata->follows_scheduler = programs->follows_scheduler;
	bpf_program__set_autoload(bpf->progs.on_switch, programs->follows_scheduler);
	bpf_program__set_autoload(bpf->progs.on_wakeup, programs->follows_scheduler);
	bpf_program__set_autoload(bpf->progs.on_major_fault, programs->follows_scheduler);
}

static int count_faults_on(struct programs *programs, int cpu)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		.sample_period = 1,
	};
	int event =
		(int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct bpf_link *link;
	int err;

	if (event < 0)
		return errno == ENODEV ? 0 : -errno; /* the CPU is offline */
	link = bpf_program__attach_perf_event(programs->bpf->progs.on_major_fault, event);
	if (link) {
		programs->fault_links[programs->nr_fault_links++] = link;
		return 0;
	}
	err = -errno;
	close(event);
	return err;
}

int scheduler_count_faults(struct programs *programs)
{
	int nr_cpus = max(libbpf_num_possible_cpus(), 1), err = 0;

	programs->fault_links = calloc(nr_cpus, sizeof(*programs->fault_links));
	if (!programs->fault_links)
		return fail_no_memory();
	for (int cpu = 0; !err && cpu < nr_cpus; cpu++)
		err = count_faults_on(programs, cpu);
	if (is_shortage(-err))
		return fail(-err, "cannot count major faults: %s", strerror(-err));
	if (err)
		notice("this kernel cannot count major faults (%s), so they will read 0",
		       strerror(-err));
	return 0;
}

void scheduler_release(struct programs *programs)
{
	while (programs->nr_fault_links)
		bpf_link__destroy(programs->fault_links[--programs->nr_fault_links]);
	free(programs->fault_links);
	programs->fault_links = NULL;
}
