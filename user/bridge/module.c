// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "bridge/module.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/error.h"
#include "util/lockdown.h"

_Static_assert(MAX_PATHS <= NNSNOOP_MAX_PATHS && MAX_CHAIN <= NNSNOOP_MAX_CHAIN &&
		       MAX_QUEUES <= NNSNOOP_MAX_QUEUES,
	       "the module takes any layout");

static const u8 module_roles[NR_SITE_ROLES] = {
	[SITE_BEGIN] = NNSNOOP_BEGIN,	[SITE_FIRST] = NNSNOOP_FIRST, [SITE_STEP] = NNSNOOP_STEP,
	[SITE_END] = NNSNOOP_END,	[SITE_THROW] = NNSNOOP_THROW, [SITE_LOAD] = NNSNOOP_LOAD,
	[SITE_RETIRE] = NNSNOOP_RETIRE,
};

static int fail_to_open(int code)
{
	bool is_absent = code == ENOENT || code == ENODEV || code == ENXIO;

	if (is_absent && has_lockdown("[integrity]"))
		return fail(EPERM, "kernel lockdown is on, which loads the nnsnoop module only if "
				   "it is signed; sign it, or boot without lockdown");
	if (is_absent && !access("/sys/module/nnsnoop", F_OK))
		return fail(ENOENT, "the module is loaded, but there is no " MODULE_DEVICE
				    "; mount devtmpfs, or pass the device to this container");
	if (is_absent)
		return fail(ENOENT,
			    "the bridge module is not loaded; run 'sudo modprobe nnsnoop', or "
			    "insmod the one from 'make kmod'");
	return fail(code, "cannot open " MODULE_DEVICE " (%s); it needs CAP_SYS_ADMIN: use sudo",
		    strerror(code));
}

int module_open(u32 flags)
{
	struct nnsnoop_hello hello = { NNSNOOP_ABI_VERSION, flags };
	int module, err;

	/* The device would open, and the probes fail later for no reason that a user could see. */
	if (has_lockdown("[confidentiality]"))
		return fail(EPERM, "kernel lockdown is set to confidentiality, which forbids "
				   "tracing; boot without it");
	module = open(MODULE_DEVICE, O_RDWR | O_CLOEXEC);
	if (module < 0)
		return fail_to_open(errno);
	if (!ioctl(module, NNSNOOP_HELLO, &hello))
		return module;
	if (errno == EPROTO)
		err = fail(
			EPROTO,
			"the module's interface is version %u and this nnsnoop's is %u; build both "
			"from one release, and reload the module",
			hello.version, NNSNOOP_ABI_VERSION);
	else
		err = fail(errno, MODULE_DEVICE " is not the nnsnoop module (%s)", strerror(errno));
	close(module);
	return err;
}

static int request(int module, unsigned long command, const void *argument, const char *what)
{
	if (!ioctl(module, command, argument) || errno == ESRCH)
		return 0;
	return fail(errno, "the module refused %s (%s)", what, strerror(errno));
}

static struct nnsnoop_offsets offsets_of(const __u32 *offsets, u32 count)
{
	struct nnsnoop_offsets result = { count };

	memcpy(result.offsets, offsets, count * sizeof(*offsets));
	return result;
}

int module_add_plan(int module, u32 id, const struct plan *plan, int library)
{
	const struct object_layout *layout = &plan->layout;
	struct nnsnoop_site sites[NNSNOOP_MAX_SITES];
	struct nnsnoop_plan message = {
		.sites = (uintptr_t)sites,
		.nr_sites = plan->nr_sites,
		.fd = library,
		.identity = offsets_of(layout->identity.offsets, layout->identity.length),
		.id = id,
	};

	if (plan->nr_sites > NNSNOOP_MAX_SITES)
		return fail(E2BIG, "the module takes at most %d sites per library",
			    NNSNOOP_MAX_SITES);
	for (int path = 0; path < MAX_PATHS; path++)
		message.queues[path] =
			offsets_of(layout->paths[path].offsets, layout->paths[path].count);
	for (u32 i = 0; i < plan->nr_sites; i++) {
		const struct site *site = &plan->sites[i];

		sites[i] =
			(struct nnsnoop_site){ site->file_offset, site->frame_offset,
					       module_roles[site->role], site->path,
					       site_has_key(site->role) ? site->key_register : 0 };
	}
	return request(module, NNSNOOP_ADD_PLAN, &message, "a probe plan");
}

int module_remove_plan(int module, u32 id)
{
	return request(module, NNSNOOP_REMOVE_PLAN, &id, "to remove a probe plan");
}

int module_add_process(int module, pid_t pid)
{
	return request(module, NNSNOOP_ADD_PROCESS, &pid, "a process");
}

int module_set_names(int module, const struct nnsnoop_names *names)
{
	return request(module, NNSNOOP_SET_NAMES, names, "a network's names");
}

int module_get_counts(int module, struct nnsnoop_counts *counts)
{
	return request(module, NNSNOOP_GET_COUNTS, counts, "to give its counts");
}
