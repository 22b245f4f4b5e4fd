// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Only an inference or a loss opens the next file, so idle time cannot push data out. */
#include "store/rotation.h"

#include "util/units.h"

/* With no later record to reveal it, a loss takes a second to be noticed. Its file waits. */
#define LOSS_GRACE_NS (2 * NSEC_PER_SEC)

static struct rotation *rotation_of(struct sink *sink)
{
	return container_of(sink, struct rotation, sink);
}

static struct sink *file_of(struct sink *sink)
{
	static struct sink nowhere;

	return rotation_of(sink)->series->sink ?: &nowhere;
}

static int close_if_due(struct rotation *rotation, u64 grace_ns)
{
	struct series *series = rotation->series;
	u64 limit = rotation->max_bytes ?: UINT64_MAX, now = monotonic_ns();
	int err = 0;

	if (!series->file)
		return 0;
	/* Only writing tells how well the rest compresses. */
	if (capture_file_size(series->file) + timeline_writer_buffered(series->writer) >= limit)
		err = sink_call(series->sink, flush);
	if (err || (capture_file_size(series->file) < limit &&
		    now - rotation->opened_ns < (rotation->period_ns ?: UINT64_MAX)))
		return err;
	rotation->due_ns = rotation->due_ns ?: now;
	return now - rotation->due_ns >= grace_ns ? series_close(series, 0) : 0;
}

static int open_if_closed(struct rotation *rotation)
{
	if (rotation->series->file)
		return 0;
	rotation->opened_ns = monotonic_ns();
	rotation->due_ns = 0;
	rotation->has_data = false;
	return series_open(rotation->series) ?:
		       live_set_declare(&rotation->live, rotation->series->sink);
}

/* An old file goes only once the new one holds something. */
static int note_data(struct rotation *rotation)
{
	int err;

	if (rotation->has_data)
		return 0;
	rotation->has_data = true;
	err = sink_call(rotation->series->sink, flush);
	if (!err)
		series_prune(rotation->series);
	return err;
}

static int pass_inference(struct sink *sink, const struct inference *inference)
{
	struct rotation *rotation = rotation_of(sink);
	int err = close_if_due(rotation, 0) ?: open_if_closed(rotation);

	err = err ?: live_set_send(&rotation->live, file_of(sink), inference);
	return err ?: note_data(rotation);
}

static int pass_loss(struct sink *sink, const struct loss *loss)
{
	struct rotation *rotation = rotation_of(sink);
	int err = open_if_closed(rotation) ?: sink_call(file_of(sink), loss, loss);

	return err ?: sink_call(&rotation->live.sink, loss, loss) ?: note_data(rotation);
}

static int pass_network(struct sink *sink, struct network *network)
{
	return sink_call(&rotation_of(sink)->live.sink, network, network) ?:
		       sink_call(file_of(sink), network, network);
}

static int pass_network_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	return sink_call(file_of(sink), network_end, network, time_ns, tid) ?:
		       sink_call(&rotation_of(sink)->live.sink, network_end, network, time_ns, tid);
}

static int pass_task(struct sink *sink, const struct task *task)
{
	return sink_call(&rotation_of(sink)->live.sink, task, task) ?:
		       sink_call(file_of(sink), task, task);
}

static int flush_rotation(struct sink *sink)
{
	struct rotation *rotation = rotation_of(sink);
	int err = live_set_sweep(&rotation->live, file_of(sink));

	return err ?: sink_call(file_of(sink), flush) ?: close_if_due(rotation, LOSS_GRACE_NS);
}

void rotation_init(struct rotation *rotation, struct series *series, u64 max_bytes, u64 period_ns)
{
	*rotation = (struct rotation){
		.sink = { pass_network, pass_network_end, pass_inference, pass_task, pass_loss,
			  flush_rotation },
		.series = series,
		.max_bytes = max_bytes,
		.period_ns = period_ns,
		.opened_ns = monotonic_ns(),
	};
	live_set_init(&rotation->live);
}

void rotation_release(struct rotation *rotation)
{
	live_set_release(&rotation->live);
}
