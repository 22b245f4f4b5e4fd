// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/programs.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/cgroup.h"
#include "capture/scheduler.h"
#include "nnsnoop.skel.h"
#include "util/error.h"
#include "util/lockdown.h"

/* libbpf takes a failed trial for a missing feature, and tells the cause only to its log. */
static int logged_shortage;

static int print_log(enum libbpf_print_level level, const char *format, va_list args)
	PRINTF_LIKE(2, 0);

static int print_log(enum libbpf_print_level level, const char *format, va_list args)
{
	if (is_shortage(errno))
		logged_shortage = errno;
	return getenv("NNSNOOP_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

static int fail_to_load(int code)
{
	if (code != EPERM && logged_shortage)
		code = logged_shortage;
	if (is_shortage(code))
		return fail(code, "cannot load the BPF programs: %s; check 'ulimit -a'",
			    strerror(code));
	if (code == EPERM)
		return fail(
			code,
			"no permission to load BPF programs; use sudo, or give CAP_BPF and CAP_PERFMON");
	if (has_lockdown("[confidentiality]"))
		return fail(
			code,
			"kernel lockdown keeps BPF from reading programs; boot without lockdown=confidentiality");
	if (code == ENOSYS)
		return fail(code, "this kernel has no BPF; use one with CONFIG_BPF_SYSCALL");
	return fail(code,
		    "the kernel refused the BPF programs (%s); they need Linux 5.18 or later with "
		    "CONFIG_BPF_EVENTS; NNSNOOP_DEBUG=1 shows the log",
		    strerror(code));
}

static int identify_collector(struct nnsnoop_bpf *bpf)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status))
		return fail(errno, "cannot read /proc/self/ns/pid (%s); mount /proc",
			    strerror(errno));
	bpf->rodata->collector_namespace_device = status.st_dev;
	bpf->rodata->collector_namespace_inode = status.st_ino;
	bpf->rodata->collector_pid = getpid();
	return 0;
}

static int set_cgroup(const struct programs *programs)
{
	int fd = cgroup_open(programs->cgroup), err;

	if (fd < 0)
		return fd;
	err = bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.cgroup), &(u32){ 0 }, &fd,
				  BPF_ANY);
	close(fd);
	return err ? fail(-err, "cannot filter by the cgroup %s: %s", programs->cgroup,
			  strerror(-err)) :
		     0;
}

static int load(struct programs *programs, bool follow_children)
{
	int err;

	programs->bpf = nnsnoop_bpf__open();
	if (!programs->bpf)
		return fail_to_load(errno);
	programs->bpf->rodata->follow_children = follow_children;
	programs->bpf->rodata->has_cgroup = programs->cgroup;
	bpf_map__set_autocreate(programs->bpf->maps.cgroup, programs->cgroup);
	scheduler_select(programs);
	bpf_program__set_expected_attach_type(programs->bpf->progs.on_site,
					      linker_attach_type(&programs->linker));
	err = identify_collector(programs->bpf);
	if (err)
		return err;
	err = nnsnoop_bpf__load(programs->bpf) ?: nnsnoop_bpf__attach(programs->bpf);
	if (err)
		return fail_to_load(-err);
	/* libbpf leaves them unmapped, without a word, if its trial of that feature failed. */
	if (!programs->bpf->bss)
		return fail(ENOMEM, "cannot map the BPF programs' variables: out of memory, or "
				    "too many open files; check 'ulimit -a'");
	return programs->cgroup ? set_cgroup(programs) : 0;
}

int programs_load(struct programs *programs, bool follow_children)
{
	int err;

	libbpf_set_print(print_log);
	err = linker_init(&programs->linker);
	if (err)
		return err;
	err = load(programs, follow_children);
	if (err && err != -EPERM && !is_shortage(-err) && programs->follows_scheduler) {
		programs_unload(programs);
		programs->follows_scheduler = false;
		err = load(programs, follow_children);
		if (!err)
			notice("this kernel lacks the scheduler's tracepoints or BPF on perf events; recording without --sched");
	}
	return err || !programs->follows_scheduler ? err : scheduler_count_faults(programs);
}

void programs_unload(struct programs *programs)
{
	scheduler_release(programs);
	nnsnoop_bpf__destroy(programs->bpf);
	programs->bpf = NULL;
}

int programs_attach(struct programs *programs, const struct probe_request *request,
		    struct attachment *attachment)
{
	return linker_attach(&programs->linker, bpf_program__fd(programs->bpf->progs.on_site),
			     request, attachment);
}
