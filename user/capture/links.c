// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/links.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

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

int load_empty_program(int attach_type)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);
	static const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						       { .code = BPF_JMP | BPF_EXIT } };

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero,
			     ARRAY_SIZE(return_zero), &options);
}

/*
 * A kernel that has these links rejects a directory with EBADF. The first ones filtered by thread
 * instead of by process; the fix for that also made a negative pid EINVAL.
 */
static bool probe_multi_links(void)
{
	const struct site_list list = { .path = "/", .count = 1 };
	const char *choice = getenv("NNSNOOP_LINK");
	bool works;
	int program;

	if (choice && !strcmp(choice, "perf"))
		return false;
	program = load_empty_program(ATTACH_UPROBE_MULTI);
	if (program < 0)
		return false;
	works = create_multi_link(program, &list, 0) == -EBADF &&
		create_multi_link(program, &list, -1) == -EINVAL;
	close(program);
	return works;
}

int linker_init(struct linker *linker)
{
	char text[16];

	linker->has_multi_links = probe_multi_links();
	if (!read_small_file(text, sizeof(text), UPROBE_EVENT_TYPE))
		linker->uprobe_event_type = (int)strtol(text, NULL, 10);
	if (!linker->has_multi_links && !linker->uprobe_event_type)
		return fail(ENOTSUP,
			    "this kernel has no uprobes (" UPROBE_EVENT_TYPE " is missing); "
			    "use one with CONFIG_UPROBE_EVENTS, and mount /sys");
	return 0;
}

int linker_attach_type(const struct linker *linker)
{
	return linker->has_multi_links ? ATTACH_UPROBE_MULTI : 0;
}

/* Starts come last, so that an inference that is seen to begin finds all its other probes. */
static void list_sites(const struct probe_request *request, struct site_list *list)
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
						     .attachment = request->number };

			if (site_opens_call(site->role) != wants_begin ||
			    !(request->roles & ROLE_BIT(site->role)))
				continue;
			list->offsets[list->count] = site->file_offset;
			list->cookies[list->count++] = cookie.bits;
		}
	}
}

/* Never with attr.inherit: that makes the target's fork and pthread_create fail. */
static int create_perf_link(const struct linker *linker, int program, const struct site_list *list,
			    u32 index, pid_t pid)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = list->cookies[index]);
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = linker->uprobe_event_type,
		.uprobe_path = (uintptr_t)list->path,
		.probe_offset = list->offsets[index],
	};
	int event = (int)syscall(SYS_perf_event_open, &attributes, pid ?: -1, pid ? -1 : 0, -1,
				 PERF_FLAG_FD_CLOEXEC);
	int link;

	if (event < 0)
		return -errno;
	link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
	close(event);
	return link;
}

int linker_attach(const struct linker *linker, int program, const struct probe_request *request,
		  struct attachment *attachment)
{
	struct site_list list = { 0 };
	size_t nr_links;

	list_sites(request, &list);
	nr_links = linker->has_multi_links ? min(list.count, 1) : list.count;
	*attachment = (struct attachment){ calloc(nr_links + 1, sizeof(int)) };
	if (!attachment->links)
		return fail_no_memory();
	for (u32 i = 0; i < nr_links; i++) {
		int link = linker->has_multi_links ?
				   create_multi_link(program, &list, request->pid) :
				   create_perf_link(linker, program, &list, i, request->pid);

		if (link < 0) {
			attachment_close(attachment);
			return fail(-link, "the kernel refused a probe (%s)%s", strerror(-link),
				    link == -EACCES || link == -EPERM ?
					    "; use sudo, or give CAP_SYS_ADMIN" :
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
