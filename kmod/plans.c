// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checks probe plans, and keeps a uprobe consumer on each of their sites. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "kmod/compat.h"
#include "kmod/session.h"

struct probe {
	struct hook hook;
	struct plan *plan;
	const struct nnsnoop_site *site;
};

struct plan {
	struct session *session;
	struct file *file;
	struct inode *inode; /* the one that is mapped, beneath any overlay */
	u32 nr_ids;	     /* equal plans for one inode are one plan, or events would double */
	u32 nr_sites;
	struct layout layout;
	struct nnsnoop_site sites[NNSNOOP_MAX_SITES];
	struct probe probes[NNSNOOP_MAX_SITES];
};

static struct probe *probe_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct probe, hook.consumer);
}

static bool wants_mm(FILTER_PARAMETERS)
{
	return processes_use_mm(probe_of(consumer)->plan->session, mm);
}

static int on_hit(HANDLER_PARAMETERS)
{
	struct probe *probe = probe_of(consumer);
	struct session *session = probe->plan->session;

	if (processes_include_current(session)) {
		frames_hit(session, &probe->plan->layout, probe->site, regs);
		return 0;
	}
	/*
	 * A forked child inherits breakpoints, but a vforked one shares them with its parent. The
	 * kernel removes one only if all of its consumers ask.
	 */
	return processes_use_mm(session, current->mm) ? 0 : UPROBE_HANDLER_REMOVE;
}

static int ignore_hit(HANDLER_PARAMETERS)
{
	return 0;
}

static void unregister_probes(struct plan *plan, struct probe *probes, u32 count)
{
	while (count--)
		hook_unregister(&probes[count].hook, plan->inode, probes[count].site->file_offset);
	hooks_wait();
}

/* Beginnings come last, and go first, so that no inference is seen without its steps. */
static int register_probes(struct plan *plan, struct probe *probes,
			   int (*handler)(HANDLER_PARAMETERS))
{
	u32 others = 0, beginnings = plan->nr_sites;

	for (u32 i = 0; i < plan->nr_sites; i++) {
		u32 place = plan->sites[i].role == NNSNOOP_BEGIN ? --beginnings : others++;

		probes[place] = (struct probe){
			.hook.consumer = { .handler = handler, .filter = wants_mm },
			.plan = plan,
			.site = &plan->sites[i],
		};
	}
	for (u32 i = 0; i < plan->nr_sites; i++) {
		int err = hook_register(&probes[i].hook, plan->inode, probes[i].site->file_offset);

		if (err) {
			unregister_probes(plan, probes, i);
			/* ENOTSUPP, for an instruction that cannot be probed, is not for users. */
			return err == -ENOTSUPP ? -EOPNOTSUPP : err;
		}
	}
	return 0;
}

static bool are_offsets_valid(const struct nnsnoop_offsets *list, u32 max_count)
{
	if (list->count > max_count)
		return false;
	for (u32 i = 0; i < NNSNOOP_MAX_CHAIN; i++)
		if (list->offsets[i] > (i < list->count ? NNSNOOP_MAX_OFFSET : 0))
			return false;
	return true;
}

static bool is_request_valid(const struct nnsnoop_plan *request)
{
	for (u32 i = 0; i < NNSNOOP_MAX_PATHS; i++)
		if (!are_offsets_valid(&request->queues[i], NNSNOOP_MAX_QUEUES))
			return false;
	return request->id < NNSNOOP_MAX_PLANS && request->nr_sites &&
	       request->nr_sites <= NNSNOOP_MAX_SITES &&
	       are_offsets_valid(&request->identity, NNSNOOP_MAX_CHAIN);
}

static bool is_site_valid(const struct nnsnoop_site *site, u64 file_size)
{
	return site->file_offset < file_size &&
	       IS_ALIGNED(site->file_offset, INSTRUCTION_ALIGNMENT) &&
	       site->frame_offset >= -NNSNOOP_MAX_OFFSET &&
	       site->frame_offset <= NNSNOOP_MAX_OFFSET && site->role < NNSNOOP_NR_ROLES &&
	       site->path < NNSNOOP_MAX_PATHS && site->key_register < NR_KEY_REGISTERS &&
	       !site->padding;
}

static bool has_offset(const struct nnsnoop_site *sites, u32 count, u64 file_offset)
{
	for (u32 i = 0; i < count; i++)
		if (sites[i].file_offset == file_offset)
			return true;
	return false;
}

static int read_plan(struct plan *plan, const struct nnsnoop_plan *request)
{
	plan->file = fget(request->fd);
	if (!plan->file || !(plan->file->f_mode & FMODE_READ))
		return -EBADF;
	if (!S_ISREG(file_inode(plan->file)->i_mode))
		return -EINVAL;
	plan->inode = d_real_inode(plan->file->f_path.dentry);
	ihold(plan->inode);

	memcpy(plan->layout.queues, request->queues, sizeof(request->queues));
	plan->layout.identity = request->identity;
	plan->nr_sites = request->nr_sites;
	if (copy_from_user(plan->sites, u64_to_user_ptr(request->sites),
			   plan->nr_sites * sizeof(plan->sites[0])))
		return -EFAULT;
	for (u32 i = 0; i < plan->nr_sites; i++)
		if (!is_site_valid(&plan->sites[i], i_size_read(plan->inode)) ||
		    has_offset(plan->sites, i, plan->sites[i].file_offset))
			return -EINVAL;
	return 0;
}

static void free_plan(struct plan *plan)
{
	iput(plan->inode);
	if (plan->file)
		fput(plan->file);
	kfree(plan);
}

static struct plan *find_overlap(struct session *session, const struct plan *plan)
{
	for (u32 id = 0; id < NNSNOOP_MAX_PLANS; id++) {
		struct plan *other = session->plans[id];

		if (!other || other->inode != plan->inode)
			continue;
		for (u32 i = 0; i < plan->nr_sites; i++)
			if (has_offset(other->sites, other->nr_sites, plan->sites[i].file_offset))
				return other;
	}
	return NULL;
}

static bool are_equal(const struct plan *a, const struct plan *b)
{
	return a->nr_sites == b->nr_sites && !memcmp(a->sites, b->sites, sizeof(a->sites)) &&
	       !memcmp(&a->layout, &b->layout, sizeof(a->layout));
}

int plans_add(struct session *session, const struct nnsnoop_plan *request)
{
	struct plan **slot, *plan, *twin = NULL;
	int err;

	if (!is_request_valid(request))
		return -EINVAL;
	slot = &session->plans[array_index_nospec(request->id, NNSNOOP_MAX_PLANS)];
	if (*slot)
		return -EEXIST;
	plan = kzalloc(sizeof(*plan), GFP_KERNEL_ACCOUNT);
	if (!plan)
		return -ENOMEM;
	plan->session = session;

	err = read_plan(plan, request);
	if (!err)
		twin = find_overlap(session, plan);
	if (twin)
		err = are_equal(plan, twin) ? 0 : -EEXIST;
	else if (!err)
		err = register_probes(plan, plan->probes, on_hit);
	if (!err) {
		*slot = twin ?: plan;
		(*slot)->nr_ids++;
	}
	if (err || twin)
		free_plan(plan);
	return err;
}

int plans_remove(struct session *session, u32 id)
{
	struct plan *plan;

	if (id >= NNSNOOP_MAX_PLANS)
		return -EINVAL;
	id = array_index_nospec(id, NNSNOOP_MAX_PLANS);
	plan = session->plans[id];
	if (!plan)
		return -ENOENT;
	session->plans[id] = NULL;
	if (!--plan->nr_ids) {
		unregister_probes(plan, plan->probes, plan->nr_sites);
		free_plan(plan);
	}
	return 0;
}

/*
 * Puts breakpoints into a process that has just been added. uprobe_apply() is not exported, but
 * registering a second consumer does the same, and they stay while the first one wants them.
 */
int plans_reapply(struct session *session)
{
	struct probe *spares = kcalloc(NNSNOOP_MAX_SITES, sizeof(*spares), GFP_KERNEL_ACCOUNT);
	int err = spares ? 0 : -ENOMEM;

	for (u32 id = 0; !err && id < NNSNOOP_MAX_PLANS; id++) {
		struct plan *plan = session->plans[id];

		if (!plan)
			continue;
		err = register_probes(plan, spares, ignore_hit);
		if (!err)
			unregister_probes(plan, spares, plan->nr_sites);
	}
	kfree(spares);
	return err;
}

void plans_release(struct session *session)
{
	for (u32 id = 0; id < NNSNOOP_MAX_PLANS; id++)
		plans_remove(session, id);
}
