// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The layer and backend names of each network. They never change once they are published. */
#include <linux/refcount.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "kmod/session.h"

#define MAX_TOTAL_SIZE SZ_64M /* of all sessions together */
#define MIN_CHARGE     SZ_4K  /* bounds the length of hash chains too */

struct names {
	struct hlist_node node;
	refcount_t users;
	struct work_struct free_work; /* the last user may be unable to sleep */
	size_t charge;
	struct pid *process;
	struct nnsnoop_names header;
	struct label labels[]; /* the text follows them */
};

static atomic_long_t total_size;
static struct workqueue_struct *free_queue;

static void free_names(struct work_struct *work)
{
	struct names *names = container_of(work, struct names, free_work);
	size_t charge = names->charge;

	put_pid(names->process);
	kvfree(names);
	atomic_long_sub(charge, &total_size);
}

void names_put(struct names *names)
{
	if (names && refcount_dec_and_test(&names->users))
		queue_work(free_queue, &names->free_work);
}

static bool try_charge(size_t size)
{
	if (atomic_long_add_return(size, &total_size) <= MAX_TOTAL_SIZE)
		return true;
	atomic_long_sub(size, &total_size);
	return false;
}

static struct names *allocate(u32 nr_labels, u32 text_size)
{
	struct names *names;
	size_t size = struct_size(names, labels, nr_labels) + text_size;
	size_t charge = round_up(size, MIN_CHARGE);

	if (!try_charge(charge)) {
		flush_workqueue(free_queue);
		if (!try_charge(charge))
			return ERR_PTR(-ENOSPC);
	}
	names = kvzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!names) {
		atomic_long_sub(charge, &total_size);
		return ERR_PTR(-ENOMEM);
	}
	names->charge = charge;
	refcount_set(&names->users, 1);
	INIT_WORK(&names->free_work, free_names);
	return names;
}

static int count_labels(const struct nnsnoop_names *request)
{
	u64 total = 0;

	if (!request->network || request->nr_queues > NNSNOOP_MAX_QUEUES ||
	    request->text_size > NNSNOOP_MAX_TEXT)
		return -EINVAL;
	for (u32 i = 0; i < NNSNOOP_MAX_QUEUES; i++) {
		const struct nnsnoop_queue_names *queue = &request->queues[i];

		if (queue->offset > NNSNOOP_MAX_OFFSET ||
		    (i >= request->nr_queues && (queue->offset || queue->count)))
			return -EINVAL;
		total += queue->count;
	}
	return total > NNSNOOP_MAX_STEPS ? -EINVAL : (int)total;
}

/* The length of the control character or line separator that starts UTF-8 @text, or 0. */
static size_t control_length(const u8 *text)
{
	if (text[0] < ' ' || text[0] == 0x7f)
		return 1;
	if (text[0] == 0xc2 && text[1] >= 0x80 && text[1] <= 0x9f)
		return 2;
	if (text[0] == 0xe2 && text[1] == 0x80 && (text[2] == 0xa8 || text[2] == 0xa9))
		return 3;
	return 0;
}

/* Trace output is not escaped, so a name must not be able to start a line of its own. */
static const char *take_name(char **text, const char *end)
{
	char *name = *text;
	char *nul = memchr(name, 0, min_t(size_t, end - name, NNSNOOP_NAME_SIZE));

	if (!nul)
		return NULL;
	for (char *at = name; at < nul; at++) {
		size_t length = control_length((const u8 *)at);

		if (length)
			memset(at, '?', length);
	}
	*text = nul + 1;
	return name;
}

static int read_labels(struct names *names, u32 nr_labels)
{
	char *text = (char *)&names->labels[nr_labels];
	const char *end = text + names->header.text_size;

	if (copy_from_user(text, u64_to_user_ptr(names->header.text), names->header.text_size))
		return -EFAULT;
	for (u32 i = 0; i < nr_labels; i++) {
		struct label *label = &names->labels[i];

		label->layer = take_name(&text, end);
		label->backend = take_name(&text, end);
		if (!label->layer || !label->backend)
			return -EINVAL;
		cond_resched();
	}
	return text == end ? 0 : -EINVAL;
}

static u64 hash_key(struct pid *process, u64 key)
{
	return (unsigned long)process ^ key;
}

static struct names *lookup(struct session *session, struct pid *process, u64 key)
{
	struct names *names;

	hash_for_each_possible(session->names, names, node, hash_key(process, key))
		if (names->process == process && names->header.key == key)
			return names;
	return NULL;
}

static void withdraw(struct names *names)
{
	if (!names)
		return;
	hash_del(&names->node);
	names_put(names);
}

static int publish(struct session *session, struct names *names)
{
	bool is_alive;

	spin_lock(&session->lock);
	is_alive = process_is_alive(names->process);
	if (is_alive) {
		withdraw(lookup(session, names->process, names->header.key));
		hash_add(session->names, &names->node, hash_key(names->process, names->header.key));
	}
	spin_unlock(&session->lock);
	return is_alive ? 0 : -ESRCH;
}

int names_set(struct session *session, const struct nnsnoop_names *request)
{
	int nr_labels = count_labels(request);
	struct pid *process;
	struct names *names;
	int err;

	if (nr_labels < 0)
		return nr_labels;
	process = process_find(request->pid);
	if (IS_ERR(process))
		return PTR_ERR(process);
	names = allocate(nr_labels, request->text_size);
	if (IS_ERR(names)) {
		put_pid(process);
		return PTR_ERR(names);
	}
	names->process = process;
	names->header = *request;
	err = read_labels(names, nr_labels) ?: publish(session, names);
	if (err)
		names_put(names);
	return err;
}

struct names *names_get(struct session *session, u64 key, u64 identity)
{
	struct names *names;

	spin_lock(&session->lock);
	names = lookup(session, task_tgid(current), key);
	if (names && names->header.identity && names->header.identity != identity)
		names = NULL;
	if (names)
		refcount_inc(&names->users);
	spin_unlock(&session->lock);
	return names;
}

u32 names_network(const struct names *names)
{
	return names ? names->header.network : 0;
}

/* @index is below @length, which is that of the queue in the traced process. */
struct label names_label(const struct names *names, u32 queue_offset, u32 length, u32 index)
{
	for (u32 i = 0; names && i < names->header.nr_queues; i++) {
		const struct nnsnoop_queue_names *queue = &names->header.queues[i];

		if (queue->offset == queue_offset && queue->count == length)
			return names->labels[index];
		index += queue->count;
	}
	return (struct label){ .layer = "", .backend = "" };
}

void names_forget_key(struct session *session, u64 key)
{
	spin_lock(&session->lock);
	withdraw(lookup(session, task_tgid(current), key));
	spin_unlock(&session->lock);
}

/* NULL stands for every process. */
void names_forget_process(struct session *session, struct pid *process)
{
	struct hlist_node *next;
	struct names *names;
	int bucket;

	spin_lock(&session->lock);
	hash_for_each_safe(session->names, bucket, next, names, node)
		if (!process || names->process == process)
			withdraw(names);
	spin_unlock(&session->lock);
}

void names_release(struct session *session)
{
	names_forget_process(session, NULL);
}

int names_init(void)
{
	free_queue = alloc_workqueue("nnsnoop", WQ_UNBOUND, 0);
	return free_queue ? 0 : -ENOMEM;
}

void names_exit(void)
{
	destroy_workqueue(free_queue);
	WARN_ON(atomic_long_read(&total_size));
}
