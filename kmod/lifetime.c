// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Follows forks, and gives back what a thread or process held when it exits or execs. */
#include <linux/binfmts.h>
#include <linux/rculist.h>
#include <linux/tracepoint.h>

#include "kmod/session.h"

static LIST_HEAD(sessions);
static DEFINE_MUTEX(sessions_lock);

static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	struct session *session;

	if (!thread_group_leader(child))
		return;
	rcu_read_lock();
	list_for_each_entry_rcu(session, &sessions, node)
		processes_note_fork(session, child);
	rcu_read_unlock();
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *binary)
{
	struct session *session;

	rcu_read_lock();
	list_for_each_entry_rcu(session, &sessions, node) {
		frames_abandon(session);
		names_forget_process(session, task_tgid(task));
	}
	rcu_read_unlock();
}

static void on_exit(void *unused, struct task_struct *task)
{
	bool is_last = !atomic_read(&task->signal->live);
	struct session *session;

	rcu_read_lock();
	list_for_each_entry_rcu(session, &sessions, node) {
		frames_abandon(session);
		if (is_last) {
			names_forget_process(session, task_tgid(task));
			processes_forget(session, task_tgid(task));
		}
	}
	rcu_read_unlock();
}

/* These tracepoints are not exported, so they are found by name. */
static struct watch {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
} watches[] = {
	{ .name = "sched_process_fork", .probe = on_fork },
	{ .name = "sched_process_exec", .probe = on_exec },
	{ .name = "sched_process_exit", .probe = on_exit },
};

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct watch *watch = data;

	if (!strcmp(tracepoint->name, watch->name))
		watch->tracepoint = tracepoint;
}

static void unregister_watches(size_t count)
{
	while (count--)
		tracepoint_probe_unregister(watches[count].tracepoint, watches[count].probe, NULL);
	tracepoint_synchronize_unregister();
}

int lifetime_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++) {
		struct watch *watch = &watches[i];
		int err = -ENOENT;

		for_each_kernel_tracepoint(match_tracepoint, watch);
		if (watch->tracepoint)
			err = tracepoint_probe_register(watch->tracepoint, watch->probe, NULL);
		if (err) {
			pr_err("nnsnoop: cannot attach to %s: error %d\n", watch->name, err);
			unregister_watches(i);
			return err;
		}
	}
	return 0;
}

void lifetime_exit(void)
{
	unregister_watches(ARRAY_SIZE(watches));
}

void lifetime_watch(struct session *session)
{
	mutex_lock(&sessions_lock);
	list_add_rcu(&session->node, &sessions);
	mutex_unlock(&sessions_lock);
}

void lifetime_unwatch(struct session *session)
{
	mutex_lock(&sessions_lock);
	list_del_rcu(&session->node);
	mutex_unlock(&sessions_lock);
	synchronize_rcu();
}
