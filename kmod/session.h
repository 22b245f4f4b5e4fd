/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What one open descriptor owns, and how the parts of the module call each other. */
#ifndef NNSNOOP_KMOD_SESSION_H
#define NNSNOOP_KMOD_SESSION_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/spinlock.h>

#include "kmod/nnsnoop_ioctl.h"

#define TABLE_BITS 8

struct names;
struct plan;

struct session {
	struct list_head node;
	struct pid *opener;
	u32 flags; /* constant once greeted */
	atomic64_t inferences;
	atomic64_t missed;

	struct mutex ioctl_lock; /* for the next two; handlers never take it */
	bool is_greeted;
	struct plan *plans[NNSNOOP_MAX_PLANS];

	spinlock_t lock; /* for the rest */
	u32 nr_processes;
	u32 nr_threads;
	DECLARE_HASHTABLE(processes, TABLE_BITS);
	DECLARE_HASHTABLE(threads, TABLE_BITS);
	DECLARE_HASHTABLE(names, TABLE_BITS);
};

/* How to read a network, given its key. */
struct layout {
	struct nnsnoop_offsets queues[NNSNOOP_MAX_PATHS];
	struct nnsnoop_offsets identity;
};

struct label {
	const char *layer;
	const char *backend;
};

/* Whether probes go only into the processes that were added. */
static inline bool session_is_filtered(const struct session *session)
{
	return !(session->flags & (NNSNOOP_FOLLOW_CHILDREN | NNSNOOP_ALL_PROCESSES));
}

/* plans.c: the caller holds ioctl_lock, or the last reference to the descriptor. */
int plans_add(struct session *session, const struct nnsnoop_plan *request);
int plans_remove(struct session *session, u32 id);
int plans_reapply(struct session *session);
void plans_release(struct session *session);

/* processes.c */
struct pid *process_find(pid_t number);
bool process_is_alive(struct pid *process);
int processes_add(struct session *session, struct pid *process);
void processes_note_fork(struct session *session, struct task_struct *child);
void processes_forget(struct session *session, struct pid *pid);
bool processes_include_current(struct session *session);
bool processes_use_mm(struct session *session, struct mm_struct *mm);
void processes_release(struct session *session);

/* frames.c: all but the last act on the current thread. */
void frames_hit(struct session *session, const struct layout *layout,
		const struct nnsnoop_site *site, struct pt_regs *regs);
void frames_abandon(struct session *session);
void frames_release(struct session *session);

/* names.c: a key is one of the current process, and NULL stands for no names. */
int names_set(struct session *session, const struct nnsnoop_names *request);
struct names *names_get(struct session *session, u64 key, u64 identity);
void names_put(struct names *names);
u32 names_network(const struct names *names);
struct label names_label(const struct names *names, u32 queue_offset, u32 length, u32 index);
void names_forget_key(struct session *session, u64 key);
void names_forget_process(struct session *session, struct pid *process);
void names_release(struct session *session);
int names_init(void);
void names_exit(void);

/* lifetime.c */
void lifetime_watch(struct session *session);
void lifetime_unwatch(struct session *session);
int lifetime_init(void);
void lifetime_exit(void);

#endif
