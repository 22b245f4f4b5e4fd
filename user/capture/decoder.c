// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/decoder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/file.h"

int decoder_report_loss(struct decoder *decoder, const struct loss *loss)
{
	snprintf(decoder->totals.last_loss, sizeof(decoder->totals.last_loss), "%s", loss->reason);
	decoder->totals.nr_losses++;
	decoder->totals.lost_records += loss->records;
	decoder->totals.lost_inferences += loss->inferences;
	return sink_call(decoder->sink, loss, loss);
}

/* Totals are read without a lock, so a later record may carry an older one. */
static u32 advance(u32 *seen, u32 total)
{
	u32 increase = (s32)(total - *seen) > 0 ? total - *seen : 0;

	*seen += increase;
	return increase;
}

void decoder_spoil(struct decoder *decoder, u64 nr_inferences, u64 since)
{
	if (!decoder->unusable_inferences || since < decoder->unusable_since)
		decoder->unusable_since = since;
	decoder->unusable_inferences += nr_inferences;
}

int decoder_note_losses(struct decoder *decoder, u32 records, u32 inferences, u64 time)
{
	struct loss loss = {
		.start_ns = min(decoder->last_time, time),
		.end_ns = time,
		.records = advance(&decoder->seen_lost_records, records),
		.inferences = advance(&decoder->seen_lost_inferences, inferences) +
			      decoder->unusable_inferences,
		.reason = "the ring buffer was full; try a larger --buffer",
	};

	if (decoder->unusable_inferences)
		loss.start_ns = min(loss.start_ns, decoder->unusable_since);
	decoder->unusable_inferences = 0;
	decoder->last_time = max(decoder->last_time, time);
	if ((!loss.records && !loss.inferences) || decoder_is_full(decoder))
		return 0;
	if (!loss.records)
		loss.reason = "a part of them, or of their network's structure, did not arrive";
	return decoder_report_loss(decoder, &loss);
}

static int add_process(struct decoder *decoder, const struct record_header *header, u32 pid,
		       u32 tid, struct traced_process **result)
{
	struct traced_process *process = malloc(sizeof(*process));
	char name[COMM_SIZE + 1];

	if (!process || hashmap_put(&decoder->processes, header->process, process)) {
		free(process);
		return fail_no_memory();
	}
	*process = (struct traced_process){ header->process, header->process_key, pid };
	process->is_ignored = decoder->wants && !decoder->wants(decoder, process, header->comm);
	*result = process;
	if (process->is_ignored || tid == pid ||
	    read_small_file(name, sizeof(name), "/proc/%u/comm", pid))
		return 0;
	return sink_call(decoder->sink, task, &(struct task){ pid, pid, name });
}

/* Leaves *@result NULL for a process that is not wanted. */
static int find_thread(struct decoder *decoder, const struct record_header *header, u32 pid,
		       u32 tid, struct traced_thread **result)
{
	struct traced_process *process;
	struct traced_thread *thread;
	int err = 0;

	*result = hashmap_get(&decoder->threads, header->thread);
	if (*result)
		return 0;
	process = hashmap_get(&decoder->processes, header->process);
	if (!process)
		err = add_process(decoder, header, pid, tid, &process);
	if (err || process->is_ignored)
		return err;
	thread = malloc(sizeof(*thread));
	if (!thread || hashmap_put(&decoder->threads, header->thread, thread)) {
		free(thread);
		return fail_no_memory();
	}
	*thread = (struct traced_thread){ header->thread, tid, process };
	*result = thread;
	return 0;
}

static int note_name(struct decoder *decoder, struct traced_thread *thread, const char *comm)
{
	if (!memcmp(thread->comm, comm, COMM_SIZE))
		return 0;
	memcpy(thread->comm, comm, COMM_SIZE);
	return sink_call(decoder->sink, task,
			 &(struct task){ thread->process->pid, thread->tid, thread->comm });
}

static int announce_exit(struct decoder *decoder, const struct traced_thread *thread)
{
	return sink_call(decoder->sink, task,
			 &(struct task){ thread->process->pid, thread->tid, thread->comm, true });
}

static void free_thread(void *thread)
{
	hits_release(thread);
	free(thread);
}

static int end_thread(struct decoder *decoder, struct traced_thread *thread, u64 time)
{
	int err = hits_give_up(decoder, thread, "its thread exited", time) ?:
			  announce_exit(decoder, thread);

	thread->process->leader_exited |= thread->tid == thread->process->pid;
	thread->process->last_exit_ns = time;
	thread->process->last_tid = thread->tid;
	free_thread(hashmap_remove(&decoder->threads, thread->serial));
	return err;
}

static int add_batch(struct decoder *decoder, struct traced_thread *thread,
		     const struct record_header *header)
{
	const struct hits_record *batch = (const void *)header;
	size_t fixed = offsetof(struct hits_record, words);
	int err;

	if (header->size < fixed || batch->nr_words > BATCH_WORDS ||
	    header->size != fixed + batch->nr_words * sizeof(__u64))
		return fail(EBADMSG, "a batch of probe hits has the wrong size");
	err = hits_add_batch(decoder, thread, batch);
	return err || header->kind == RECORD_HITS ? err : end_thread(decoder, thread, header->time);
}

int decoder_add(struct decoder *decoder, const struct record_header *header, size_t size, u32 pid,
		u32 tid)
{
	struct traced_thread *thread;
	int err;

	if (size < sizeof(*header) || header->size < sizeof(*header) || header->size > size)
		return fail(EBADMSG, "a record from the kernel is cut short");
	if (!header->process)
		return fail(EBADMSG, "a record from the kernel names no process");
	if (decoder_is_full(decoder))
		return 0;
	err = decoder_note_losses(decoder, header->lost_records, header->lost_inferences, header->time) ?:
		      find_thread(decoder, header, pid, tid, &thread);
	if (err || !thread)
		return err;
	if (header->kind == RECORD_THREAD_EXEC)
		return add_batch(decoder, thread, header);
	err = note_name(decoder, thread, header->comm);
	if (err || header->kind == RECORD_THREAD)
		return err;
	if (header->kind == RECORD_HITS || header->kind == RECORD_THREAD_EXIT)
		return add_batch(decoder, thread, header);
	return networks_add_record(decoder, thread, header);
}

int decoder_add_remainder(struct decoder *decoder, const struct thread_state *state, u64 time)
{
	struct traced_thread *thread = hashmap_get(&decoder->threads, state->batch.header.thread);
	struct traced_process *process =
		hashmap_get(&decoder->processes, state->batch.header.process);

	if (thread)
		return hits_add_batch(decoder, thread, &state->batch) ?:
			       hits_give_up(decoder, thread, "the capture ended", time);
	if (!process || !process->is_ignored)
		decoder_spoil(decoder, state->nr_begins, time);
	return 0;
}

struct reaping {
	struct decoder *decoder;
	u64 time;
	int err;
};

/* Such a thread's last record was lost. */
static bool reap_thread(void *value, void *context)
{
	struct traced_thread *thread = value;
	struct reaping *reaping = context;

	if (!thread->has_ended && !thread->process->has_ended)
		return false;
	hits_drop(reaping->decoder, thread);
	reaping->err = reaping->err ?: announce_exit(reaping->decoder, thread);
	free_thread(thread);
	return true;
}

static bool reap_network(void *value, void *context)
{
	struct traced_network *traced = value;
	const struct traced_process *process = traced->process;
	struct reaping *reaping = context;

	if (!process->has_ended)
		return false;
	reaping->err =
		reaping->err ?:
			       networks_end(reaping->decoder, traced,
					    process->leader_exited ? process->last_exit_ns : reaping->time,
					    process->last_tid ?: process->pid);
	networks_forget(reaping->decoder, traced);
	return true;
}

static void free_process(void *value)
{
	free(((struct traced_process *)value)->worker_hits);
	free(value);
}

static bool reap_process(void *value, void *context)
{
	if (!((struct traced_process *)value)->has_ended)
		return false;
	free_process(value);
	return true;
}

int decoder_reap(struct decoder *decoder, u64 time)
{
	struct reaping reaping = { decoder, time };

	hashmap_remove_if(&decoder->threads, reap_thread, &reaping);
	hashmap_remove_if(&decoder->networks, reap_network, &reaping);
	hashmap_remove_if(&decoder->processes, reap_process, NULL);
	return reaping.err;
}

void decoder_note_blindness(struct decoder *decoder, u32 pid, u64 from_ns, u64 until_ns)
{
	struct traced_process *process;

	hashmap_for_each(&decoder->processes, process) {
		if (process->pid == pid) {
			process->blind_from_ns = from_ns;
			process->blind_until_ns = until_ns;
		}
	}
}

bool decoder_uses_plan(const struct decoder *decoder, const struct plan *plan)
{
	const struct traced_network *traced;
	const struct traced_thread *thread;

	hashmap_for_each(&decoder->threads, thread)
		if (graphs_use_plan(thread, plan))
			return true;
	hashmap_for_each(&decoder->networks, traced)
		if (traced->plan == plan)
			return true;
	return false;
}

void decoder_release(struct decoder *decoder)
{
	hashmap_clear(&decoder->threads, free_thread);
	hashmap_clear(&decoder->networks, traced_network_free);
	hashmap_clear(&decoder->networks_by_key, NULL);
	hashmap_clear(&decoder->processes, free_process);
}
