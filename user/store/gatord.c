// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* gatord keeps nothing from before a capture, so each activation gets a stream of its own. */
#include "store/gatord.h"

#include <stdlib.h>
#include <unistd.h>

#include "util/array.h"
#include "util/error.h"
#include "util/units.h"

static struct gatord *gatord_of(struct sink *sink)
{
	return container_of(sink, struct gatord, sink);
}

/* Leaves out the packets that open a file: the handshake has sent them. */
static int collect_packets(struct packet_output *output, const void *data, size_t size)
{
	struct gatord *gatord = container_of(output, struct gatord, output);
	const u8 *at = data, *end = at + size;

	while (at < end && is_control_or_counter_packet(get_u32(at)))
		at += PACKET_HEADER_SIZE + get_u32(at + sizeof(u32));
	size = end - at;
	if (array_reserve(gatord->record, gatord->record_capacity, gatord->record_size + size))
		return fail_no_memory();
	memcpy(gatord->record + gatord->record_size, at, size);
	gatord->record_size += size;
	return 0;
}

/* The writer also flushes for itself; only queue_record() knows what kind of record ended. */
static int keep_collecting(struct packet_output *output)
{
	return 0;
}

static bool is_streaming(const struct gatord *gatord)
{
	return gatord->activation && gatord->activation == gatord->link.activation;
}

static bool has_room(const struct gatord *gatord)
{
	return gatord->link.queue.size < GATORD_QUEUE_SIZE;
}

static struct sink *stream_of(struct gatord *gatord)
{
	static struct sink nowhere;

	return is_streaming(gatord) ? timeline_writer_sink(gatord->writer) : &nowhere;
}

static int queue_record(struct gatord *gatord, enum queued_kind kind)
{
	int err = sink_call(stream_of(gatord), flush);

	if (!err && gatord->record_size)
		err = send_queue_add(&gatord->link.queue, kind, gatord->record,
				     gatord->record_size);
	gatord->record_size = 0;
	return err;
}

static int start_stream(struct gatord *gatord)
{
	struct timeline_writer *writer;
	int err = timeline_writer_new(&gatord->output, getpid(), "nnsnoop", &writer);

	if (err)
		return err;
	if (gatord->writer)
		timeline_writer_continue_guids(writer, gatord->writer);
	timeline_writer_free(gatord->writer);
	gatord->writer = writer;
	gatord->activation = gatord->link.activation;
	return live_set_declare(&gatord->live, stream_of(gatord)) ?:
		       queue_record(gatord, QUEUED_STRUCTURE);
}

static int mark_drops(struct gatord *gatord)
{
	struct loss loss = gatord->dropped;

	if (!loss.inferences)
		return 0;
	gatord->dropped.inferences = 0;
	return sink_call(stream_of(gatord), loss, &loss) ?: queue_record(gatord, QUEUED_STRUCTURE);
}

/* Comes before each record, so that it goes to the capture that is running now. */
static int catch_up(struct gatord *gatord)
{
	u64 activation = gatord->link.activation;
	int err = gatord_link_serve(&gatord->link);

	if (gatord->link.activation != activation)
		gatord->dropped.inferences = 0;
	/* A stream cannot skip structure, so it ends here. Another starts when there is room. */
	if (gatord->link.queue.size >= 2 * GATORD_QUEUE_SIZE)
		gatord->activation = 0;
	if (err || !gatord->link.activation || !has_room(gatord))
		return err;
	return (is_streaming(gatord) ? 0 : start_stream(gatord)) ?: mark_drops(gatord);
}

static void drop(struct gatord *gatord, const struct inference *inference)
{
	struct loss *loss = &gatord->dropped;

	if (!loss->inferences)
		*loss = (struct loss){ .start_ns = UINT64_MAX, .reason = "gatord was too slow" };
	loss->start_ns = min(loss->start_ns, inference->start_ns);
	loss->end_ns = max(loss->end_ns, inference->end_ns);
	loss->inferences++;
	gatord->nr_dropped++;
}

static int pass_inference(struct sink *sink, const struct inference *inference)
{
	struct gatord *gatord = gatord_of(sink);
	int err = catch_up(gatord);

	if (err)
		return err;
	if (is_streaming(gatord) && has_room(gatord))
		return live_set_send(&gatord->live, stream_of(gatord), inference) ?:
			       queue_record(gatord, QUEUED_INFERENCE);
	if (gatord->link.activation)
		drop(gatord, inference);
	else
		gatord->nr_unwanted++;
	return 0;
}

/* Any other record goes to the live set, and to the stream if there is one. */
#define pass_structure(gatord, method, ...)                              \
	(catch_up(gatord)					      ?: \
		 sink_call(stream_of(gatord), method, __VA_ARGS__)    ?: \
		 sink_call(&(gatord)->live.sink, method, __VA_ARGS__) ?: \
		 queue_record(gatord, QUEUED_STRUCTURE))

static int pass_network(struct sink *sink, struct network *network)
{
	return pass_structure(gatord_of(sink), network, network);
}

static int pass_network_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	return pass_structure(gatord_of(sink), network_end, network, time_ns, tid);
}

static int pass_task(struct sink *sink, const struct task *task)
{
	return pass_structure(gatord_of(sink), task, task);
}

static int pass_loss(struct sink *sink, const struct loss *loss)
{
	return pass_structure(gatord_of(sink), loss, loss);
}

static int flush_gatord(struct sink *sink)
{
	struct gatord *gatord = gatord_of(sink);

	return live_set_sweep(&gatord->live, stream_of(gatord)) ?: catch_up(gatord);
}

int gatord_open(struct gatord *gatord)
{
	*gatord = (struct gatord){
		.sink = { pass_network, pass_network_end, pass_inference, pass_task, pass_loss,
			  flush_gatord },
		.link.fd = -1,
		.output = { collect_packets, keep_collecting },
	};
	live_set_init(&gatord->live);
	return catch_up(gatord);
}

int gatord_close(struct gatord *gatord)
{
	int err = mark_drops(gatord);

	gatord_link_finish(&gatord->link);
	return err;
}

void gatord_report(const struct gatord *gatord)
{
	const struct send_queue *queue = &gatord->link.queue;

	notice("sent %llu inference%s to gatord; dropped %llu that it did not take in time; "
	       "%llu came while it was not capturing",
	       queue->nr_sent, plural(queue->nr_sent), gatord->nr_dropped + queue->nr_discarded,
	       gatord->nr_unwanted);
}

void gatord_release(struct gatord *gatord)
{
	if (!gatord->sink.flush)
		return;
	gatord_link_close(&gatord->link);
	timeline_writer_free(gatord->writer);
	live_set_release(&gatord->live);
	free(gatord->record);
}
