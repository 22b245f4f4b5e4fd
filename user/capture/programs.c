// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/programs.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/cgroup.h"
#include "capture/scheduler.h"
#include "nnsnoop.skel.h"
#include "util/error.h"
#include "util/file.h"

#define UPROBE_EVENT_TYPE "/sys/bus/event_source/devices/uprobe/type"

/* From Linux 6.6, which is newer than the headers and the libbpf that we build with. */
#define ATTACH_UPROBE_MULTI 48

#define MAX_CLOSERS 64

struct multi_link_attributes {
	u32 program, target, attach_type, flags;
	u64 path, offsets, reference_offsets, cookies;
	u32 count, uprobe_flags, pid, padding;
};

struct site_list {
	char path[32];
	u64 offsets[MAX_SITES];
	u64 cookies[MAX_SITES];
	u32 count;
};

static int create_multi_link(int program, const struct site_list *list, pid_t pid)
{
	struct multi_link_attributes attributes = {
		.program = program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)list->path,
		.offsets = (uintptr_t)list->offsets,
		.cookies = (uintptr_t)list->cookies,
		.count = list->count,
		.pid = pid,
	};
	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return link < 0 ? -errno : link;
}

/*
 * A kernel that has these links rejects a directory with EBADF. The first ones filtered by thread
 * instead of by process; the fix for that also made a negative pid EINVAL.
 */
static bool probe_multi_links(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
	static const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						       { .code = BPF_JMP | BPF_EXIT } };
	const struct site_list list = { .path = "/", .count = 1 };
	const char *choice = getenv("NNSNOOP_LINK");
	bool works;
	int program;

	if (choice && !strcmp(choice, "perf"))
		return false;
	program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero,
				ARRAY_SIZE(return_zero), &options);
	if (program < 0)
		return false;
	works = create_multi_link(program, &list, 0) == -EBADF &&
		create_multi_link(program, &list, -1) == -EINVAL;
	close(program);
	return works;
}

static int print_log(enum libbpf_print_level level, const char *format, va_list args)
	PRINTF_LIKE(2, 0);

static int print_log(enum libbpf_print_level level, const char *format, va_list args)
{
	return getenv("NNSNOOP_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

static bool lockdown_forbids_tracing(void)
{
	char modes[64];

	read_small_file(modes, sizeof(modes), "/sys/kernel/security/lockdown");
	return strstr(modes, "[confidentiality]");
}

static int fail_to_load(int code)
{
	if (code == EPERM)
		return fail(code, "no permission to load BPF programs; run as root, with sudo");
	if (lockdown_forbids_tracing())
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
	if (programs->has_multi_links)
		bpf_program__set_expected_attach_type(programs->bpf->progs.on_site,
						      (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
	err = identify_collector(programs->bpf);
	if (err)
		return err;
	err = nnsnoop_bpf__load(programs->bpf) ?: nnsnoop_bpf__attach(programs->bpf);
	return err ? fail_to_load(-err) : programs->cgroup ? set_cgroup(programs) : 0;
}

int programs_load(struct programs *programs, bool follow_children)
{
	char text[16];
	int err;

	libbpf_set_print(print_log);
	programs->has_multi_links = probe_multi_links();
	if (!read_small_file(text, sizeof(text), UPROBE_EVENT_TYPE))
		programs->uprobe_event_type = (int)strtol(text, NULL, 10);
	if (!programs->has_multi_links && !programs->uprobe_event_type)
		return fail(ENOTSUP,
			    "this kernel has no uprobes (" UPROBE_EVENT_TYPE " is missing); "
			    "use one with CONFIG_UPROBE_EVENTS, and mount /sys");
	err = load(programs, follow_children);
	if (err && err != -EPERM && programs->follows_scheduler) {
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

/* Starts come last, so that an inference that is seen to begin finds all its other probes. */
static void list_sites(const struct probe_request *request, u16 attachment, struct site_list *list)
{
	snprintf(list->path, sizeof(list->path), "/proc/self/fd/%d", request->fd);
	for (int wants_begin = 0; wants_begin < 2; wants_begin++) {
		for (u32 i = 0; i < request->plan->nr_sites; i++) {
			const struct site *site = &request->plan->sites[i];
			union site_cookie cookie = { .site = i,
						     .role = site->role,
						     .key_register = site->key_register,
						     .library = request->library,
						     .path = site->path,
						     .attachment = attachment };

			if (site_opens_call(site->role) != wants_begin ||
			    !(request->roles & ROLE_BIT(site->role)))
				continue;
			list->offsets[list->count] = site->file_offset;
			list->cookies[list->count++] = cookie.bits;
		}
	}
}

/* Never with attr.inherit: that makes the target's fork and pthread_create fail. */
static int create_perf_link(const struct programs *programs, const struct site_list *list,
			    u32 index, pid_t pid)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = list->cookies[index]);
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = programs->uprobe_event_type,
		.uprobe_path = (uintptr_t)list->path,
		.probe_offset = list->offsets[index],
	};
	int event = (int)syscall(SYS_perf_event_open, &attributes, pid ?: -1, pid ? -1 : 0, -1,
				 PERF_FLAG_FD_CLOEXEC);
	int link;

	if (event < 0)
		return -errno;
	link = bpf_link_create(bpf_program__fd(programs->bpf->progs.on_site), event, BPF_PERF_EVENT,
			       &options);
	close(event);
	return link;
}

int programs_attach(struct programs *programs, const struct probe_request *request,
		    struct attachment *attachment)
{
	int program = bpf_program__fd(programs->bpf->progs.on_site);
	struct site_list list = { 0 };
	size_t nr_links;

	list_sites(request, ++programs->last_attachment, &list);
	nr_links = programs->has_multi_links ? min(list.count, 1) : list.count;
	*attachment = (struct attachment){ calloc(nr_links + 1, sizeof(int)) };
	if (!attachment->links)
		return fail_no_memory();
	for (u32 i = 0; i < nr_links; i++) {
		int link = programs->has_multi_links ?
				   create_multi_link(program, &list, request->pid) :
				   create_perf_link(programs, &list, i, request->pid);

		if (link < 0) {
			attachment_close(attachment);
			return fail(-link, "the kernel refused a probe (%s)%s", strerror(-link),
				    link == -EACCES || link == -EPERM ? "; run as root, with sudo" :
									"");
		}
		attachment->links[attachment->nr_links++] = link;
	}
	return 0;
}

static void *close_link(void *link)
{
	close(*(int *)link);
	return NULL;
}

/* Each close waits for grace periods, some of which several can share. */
void attachment_close(struct attachment *attachment)
{
	pthread_t closers[MAX_CLOSERS];
	size_t nr_closers = 0;

	for (size_t i = attachment->nr_links; i--;) {
		while (nr_closers == MAX_CLOSERS)
			pthread_join(closers[--nr_closers], NULL);
		if (i &&
		    !pthread_create(&closers[nr_closers], NULL, close_link, &attachment->links[i]))
			nr_closers++;
		else
			close(attachment->links[i]);
	}
	while (nr_closers)
		pthread_join(closers[--nr_closers], NULL);
	free(attachment->links);
	*attachment = (struct attachment){ 0 };
}
