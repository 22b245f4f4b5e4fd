// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Turns a thread's probe hits into events. An inference is known by its stack frame, so one that
 * an exception unwound never takes the end of another.
 */
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "kmod/compat.h"
#include "kmod/events.h"
#include "kmod/session.h"

#define MAX_THREADS 4096
#define MAX_DEPTH   8

struct frame {
	u64 stack; /* the stack pointer on entry */
	u64 key;
	u64 start_ns;
	u64 step_start_ns;
	struct names *names; /* as they were on entry, so that begin and end agree */
	u32 nr_queues;
	struct nnsnoop_queue_names queues[NNSNOOP_MAX_QUEUES];
	u32 nr_expected;
	u32 nr_done;
	bool has_started; /* its first workload */
	bool is_missed;	  /* it has no events, and only keeps its hits from other frames */
};

/* It exists while its thread is in an inference, and only that thread touches its frames. */
struct thread {
	struct hlist_node node;
	struct task_struct *task;
	u32 nr_frames;
	struct frame frames[MAX_DEPTH + 1]; /* the last stands for all that are too deep */
};

static struct thread *find_thread(struct session *session)
{
	struct thread *thread;

	spin_lock(&session->lock);
	hash_for_each_possible(session->threads, thread, node, (unsigned long)current)
		if (thread->task == current)
			break;
	spin_unlock(&session->lock);
	return thread;
}

static struct thread *add_thread(struct session *session)
{
	/* The traced thread is never made to wait for memory. */
	struct thread *thread = kmalloc(sizeof(*thread), GFP_NOWAIT | __GFP_NOWARN);
	bool has_room;

	if (!thread)
		return NULL;
	thread->task = current;
	thread->nr_frames = 0;
	spin_lock(&session->lock);
	has_room = session->nr_threads < MAX_THREADS;
	if (has_room) {
		hash_add(session->threads, &thread->node, (unsigned long)current);
		session->nr_threads++;
	}
	spin_unlock(&session->lock);
	if (has_room)
		return thread;
	kfree(thread);
	return NULL;
}

static void remove_thread(struct session *session, struct thread *thread)
{
	spin_lock(&session->lock);
	hash_del(&thread->node);
	session->nr_threads--;
	spin_unlock(&session->lock);
	while (thread->nr_frames)
		names_put(thread->frames[--thread->nr_frames].names);
	kfree(thread);
}

/* Takes no page fault, so it neither maps anything in nor grows a stack. */
static long peek(void *to, u64 address, size_t size)
{
	return copy_from_user_nofault(to, u64_to_user_ptr(address & ADDRESS_MASK), size);
}

/* 0 if it cannot be read. */
static u64 read_identity(const struct nnsnoop_offsets *chain, u64 value)
{
	for (u32 i = 0; i < chain->count; i++)
		if (peek(&value, value + chain->offsets[i], sizeof(value)))
			return 0;
	return value & ADDRESS_MASK;
}

static bool read_queues(struct frame *frame, const struct nnsnoop_offsets *queues)
{
	for (u32 i = 0; i < queues->count; i++) {
		u64 bounds[2], length;

		if (peek(bounds, frame->key + queues->offsets[i], sizeof(bounds)))
			return false;
		length = (bounds[1] - bounds[0]) / sizeof(u64);
		if (length > NNSNOOP_MAX_STEPS - frame->nr_expected)
			return false;
		frame->queues[i].offset = queues->offsets[i];
		frame->queues[i].count = length;
		frame->nr_expected += length;
	}
	frame->nr_queues = queues->count;
	return true;
}

static bool is_in_workload(const struct frame *frame)
{
	return frame->has_started && frame->nr_done < frame->nr_expected;
}

static struct label current_label(const struct frame *frame)
{
	const struct nnsnoop_queue_names *queue = frame->queues;
	u32 index = frame->nr_done;

	for (; index >= queue->count; queue++)
		index -= queue->count;
	return names_label(frame->names, queue->offset, queue->count, index);
}

static void begin_workload(struct frame *frame, u64 now)
{
	struct label label = current_label(frame);

	frame->step_start_ns = now;
	trace_workload_begin(frame->key, names_network(frame->names), frame->nr_done, label.layer,
			     label.backend);
}

static void end_workload(const struct frame *frame, u64 now, bool unfinished)
{
	struct label label = current_label(frame);

	trace_workload_end(frame->key, names_network(frame->names), frame->nr_done, label.layer,
			   label.backend, now - frame->step_start_ns, unfinished);
}

static void step(struct frame *frame, enum nnsnoop_role role, u64 now)
{
	if (frame->is_missed || frame->has_started != (role == NNSNOOP_STEP))
		return;
	if (is_in_workload(frame))
		end_workload(frame, now, false);
	if (frame->has_started && frame->nr_done <= frame->nr_expected)
		frame->nr_done++;
	frame->has_started = true;
	if (is_in_workload(frame))
		begin_workload(frame, now);
}

static struct frame *innermost(struct thread *thread)
{
	return thread->nr_frames ? &thread->frames[thread->nr_frames - 1] : NULL;
}

static void close_frame(struct thread *thread, u64 now, bool unfinished)
{
	struct frame *frame = &thread->frames[--thread->nr_frames];

	if (frame->is_missed)
		return;
	if (is_in_workload(frame))
		end_workload(frame, now, true);
	/* Returning is not success: the runtime catches errors, and rejects bad inputs. */
	if (frame->nr_queues && (!frame->has_started || frame->nr_done != frame->nr_expected))
		unfinished = true;
	trace_inference_end(frame->key, names_network(frame->names), now - frame->start_ns,
			    unfinished);
	names_put(frame->names);
}

/* A frame that lies below the stack pointer is gone. */
static void close_unwound(struct thread *thread, u64 stack, u64 now)
{
	while (thread->nr_frames && innermost(thread)->stack < stack)
		close_frame(thread, now, true);
}

/* Returns whether the inference will have events. */
static bool open_frame(struct session *session, struct thread *thread, const struct layout *layout,
		       u8 path, const struct frame *entry)
{
	struct frame *frame;

	close_unwound(thread, entry->stack + 1, entry->start_ns);
	if (thread->nr_frames > MAX_DEPTH)
		return false;
	frame = &thread->frames[thread->nr_frames++];
	*frame = *entry;
	frame->is_missed =
		thread->nr_frames > MAX_DEPTH || !read_queues(frame, &layout->queues[path]);
	if (frame->is_missed)
		return false;
	frame->names = names_get(session, frame->key, read_identity(&layout->identity, frame->key));
	trace_inference_begin(frame->key, names_network(frame->names));
	return true;
}

static void advance(struct session *session, enum nnsnoop_role role, u64 stack, u64 now)
{
	struct thread *thread = find_thread(session);
	struct frame *frame;

	if (!thread)
		return;
	close_unwound(thread, stack, now);
	frame = innermost(thread);
	if (frame && (role == NNSNOOP_FIRST || role == NNSNOOP_STEP))
		step(frame, role, now);
	else if (frame && frame->stack == stack)
		close_frame(thread, now, role == NNSNOOP_THROW);
	if (!thread->nr_frames)
		remove_thread(session, thread);
}

void frames_hit(struct session *session, const struct layout *layout,
		const struct nnsnoop_site *site, struct pt_regs *regs)
{
	u64 stack = (user_stack_pointer(regs) + site->frame_offset) & ADDRESS_MASK;
	u64 key = read_register(regs, site->key_register) & ADDRESS_MASK;
	u64 now = ktime_get_ns();

	if (site->role == NNSNOOP_BEGIN) {
		struct frame entry = { .stack = stack, .key = key, .start_ns = now };
		struct thread *thread = find_thread(session) ?: add_thread(session);

		if (thread && open_frame(session, thread, layout, site->path, &entry))
			atomic64_inc(&session->inferences);
		else
			atomic64_inc(&session->missed);
	} else if (site->role == NNSNOOP_LOAD || site->role == NNSNOOP_RETIRE) {
		names_forget_key(session, key);
	} else {
		advance(session, site->role, stack, now);
	}
}

void frames_abandon(struct session *session)
{
	struct thread *thread = find_thread(session);

	if (!thread)
		return;
	while (thread->nr_frames)
		close_frame(thread, ktime_get_ns(), true);
	remove_thread(session, thread);
}

void frames_release(struct session *session)
{
	struct hlist_node *next;
	struct thread *thread;
	int bucket;

	hash_for_each_safe(session->threads, bucket, next, thread, node)
		remove_thread(session, thread);
}
