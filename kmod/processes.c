// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which processes a session traces. A process is the struct pid of its thread group. */
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "kmod/session.h"

struct process {
	struct hlist_node node;
	struct pid *pid;
	bool is_descendant; /* of the opener, even after it is orphaned */
};

/* The process of the thread @number, with a reference. */
struct pid *process_find(pid_t number)
{
	struct task_struct *task;
	struct pid *pid;

	if (number <= 0)
		return ERR_PTR(-EINVAL);
	rcu_read_lock();
	task = pid_task(find_vpid(number), PIDTYPE_PID);
	pid = task ? get_task_pid(task, PIDTYPE_TGID) : NULL;
	rcu_read_unlock();
	return pid ?: ERR_PTR(-ESRCH);
}

/*
 * This turns false before the last thread reaches sched_process_exit. So what is added under a
 * session's lock while it is true will be seen, and removed, from there.
 */
bool process_is_alive(struct pid *process)
{
	struct task_struct *leader;
	bool is_alive;

	rcu_read_lock();
	leader = pid_task(process, PIDTYPE_TGID);
	is_alive = leader && atomic_read(&leader->signal->live);
	rcu_read_unlock();
	return is_alive;
}

static struct process *lookup(struct session *session, struct pid *pid)
{
	struct process *process;

	hash_for_each_possible(session->processes, process, node, (unsigned long)pid)
		if (process->pid == pid)
			return process;
	return NULL;
}

static int insert(struct session *session, struct pid *pid, bool is_descendant, gfp_t flags)
{
	struct process *process = kmalloc(sizeof(*process), flags);
	int err = 0;

	if (!process)
		return -ENOMEM;
	spin_lock(&session->lock);
	if (!process_is_alive(pid)) {
		err = -ESRCH;
	} else if (lookup(session, pid)) {
		err = -EEXIST;
	} else if (session->nr_processes == NNSNOOP_MAX_PROCESSES) {
		err = -ENOSPC;
	} else {
		process->pid = get_pid(pid);
		process->is_descendant = is_descendant;
		hash_add(session->processes, &process->node, (unsigned long)pid);
		session->nr_processes++;
	}
	spin_unlock(&session->lock);
	if (err)
		kfree(process);
	return err;
}

static void drop(struct session *session, struct process *process)
{
	hash_del(&process->node);
	session->nr_processes--;
	put_pid(process->pid);
	kfree(process);
}

int processes_add(struct session *session, struct pid *process)
{
	return insert(session, process, false, GFP_KERNEL_ACCOUNT);
}

static bool is_descendant(struct session *session, struct task_struct *task)
{
	bool found = false;

	rcu_read_lock();
	spin_lock(&session->lock);
	while (!found && task->pid && pid_alive(task)) {
		struct process *process = lookup(session, task_tgid(task));

		task = rcu_dereference(task->real_parent);
		found = (process && process->is_descendant) || task_tgid(task) == session->opener;
	}
	spin_unlock(&session->lock);
	rcu_read_unlock();
	return found;
}

/* A child that finds no room here is still traced, for as long as its parents lead to one. */
void processes_note_fork(struct session *session, struct task_struct *child)
{
	if (session->flags & NNSNOOP_FOLLOW_CHILDREN && is_descendant(session, child))
		insert(session, task_tgid(child), true, GFP_NOWAIT | __GFP_NOWARN);
}

void processes_forget(struct session *session, struct pid *pid)
{
	struct process *process;

	spin_lock(&session->lock);
	process = lookup(session, pid);
	if (process)
		drop(session, process);
	spin_unlock(&session->lock);
}

bool processes_include_current(struct session *session)
{
	bool is_listed;

	if (session->flags & NNSNOOP_ALL_PROCESSES &&
	    task_tgid_nr_ns(current, ns_of_pid(session->opener)))
		return true;
	spin_lock(&session->lock);
	is_listed = lookup(session, task_tgid(current));
	spin_unlock(&session->lock);
	return is_listed ||
	       (session->flags & NNSNOOP_FOLLOW_CHILDREN && is_descendant(session, current));
}

/* A main thread that has exited has no mm, though its process goes on. */
static bool uses_mm(struct pid *pid, struct mm_struct *mm)
{
	struct task_struct *leader = pid_task(pid, PIDTYPE_TGID), *thread;

	if (!leader)
		return false;
	for_each_thread(leader, thread)
		if (READ_ONCE(thread->mm) == mm)
			return true;
	return false;
}

/* Whether @mm needs the session's breakpoints. */
bool processes_use_mm(struct session *session, struct mm_struct *mm)
{
	struct process *process;
	bool found = false;
	int bucket;

	if (!session_is_filtered(session))
		return true;
	rcu_read_lock();
	spin_lock(&session->lock);
	hash_for_each(session->processes, bucket, process, node)
		found = found || uses_mm(process->pid, mm);
	spin_unlock(&session->lock);
	rcu_read_unlock();
	return found;
}

void processes_release(struct session *session)
{
	struct hlist_node *next;
	struct process *process;
	int bucket;

	hash_for_each_safe(session->processes, bucket, next, process, node)
		drop(session, process);
}
