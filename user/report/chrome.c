// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Slices are pairs of begin and end events. A layer often ends in the nanosecond in which the
 * next begins; given a start and a duration, viewers add the two in floating point, find that the
 * layers overlap, and drop one.
 */
#include "report/chrome.h"

#include <string.h>

#include "report/json.h"
#include "model/spans.h"
#include "util/error.h"

#define DOCUMENT_START "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"

struct slice {
	const char *name;
	const char *category;
	u32 pid;
	u32 tid;
};

static struct chrome_trace *trace_of(struct sink *sink)
{
	return container_of(sink, struct chrome_trace, sink);
}

/* Leaves the event's object open. */
static void start_event(struct chrome_trace *trace, char phase, const struct slice *slice, u64 ns)
{
	fputs(trace->nr_events++ ? ",\n{\"name\":" : DOCUMENT_START "{\"name\":", trace->out);
	json_string(trace->out, slice->name);
	fprintf(trace->out,
		",\"cat\":\"%s\",\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%llu.%03llu",
		slice->category, phase, slice->pid, slice->tid, ns / NSEC_PER_USEC,
		ns % NSEC_PER_USEC);
}

static void end_slice(struct chrome_trace *trace, const struct slice *slice, u64 ns)
{
	start_event(trace, 'E', slice, ns);
	fputc('}', trace->out);
}

static void put_argument(FILE *out, const char *key, const char *value)
{
	if (!value)
		return;
	fprintf(out, ",\"%s\":", key);
	json_string(out, value);
}

static void end_arguments(FILE *out, bool unfinished)
{
	fputs(unfinished ? ",\"unfinished\":true}}" : "}}", out);
}

struct execution_printer {
	struct nesting_visitor visitor;
	struct chrome_trace *trace;
	const struct inference *inference;
};

static struct slice execution_slice(const struct inference *inference, u32 index)
{
	const struct execution *execution = &inference->executions[index];
	const struct network *network = inference->network;

	return (struct slice){ network->layers[execution->layer].name ?: "<Unnamed>", "layer",
			       network->pid, execution->tid };
}

static void begin_execution(struct nesting_visitor *visitor, u32 index, u64 time_ns)
{
	struct execution_printer *printer =
		container_of(visitor, struct execution_printer, visitor);
	const struct inference *inference = printer->inference;
	const struct execution *execution = &inference->executions[index];
	const struct layer *layer = &inference->network->layers[execution->layer];
	const struct waits *waits = execution_waits(inference, index);
	const struct slice slice = execution_slice(inference, index);
	struct chrome_trace *trace = printer->trace;

	start_event(trace, 'B', &slice, time_ns);
	fprintf(trace->out, ",\"args\":{\"index\":%u", execution->layer);
	put_argument(trace->out, "operator", layer->op);
	put_argument(trace->out, "backend", layer->backend);
	put_argument(trace->out, "inputs", layer->inputs);
	put_argument(trace->out, "outputs", layer->outputs);
	if (waits && !execution->unfinished)
		json_waits(trace->out, execution->end_ns - execution->start_ns, waits);
	end_arguments(trace->out, execution->unfinished);
}

static void end_execution(struct nesting_visitor *visitor, u32 index, u64 time_ns)
{
	struct execution_printer *printer =
		container_of(visitor, struct execution_printer, visitor);
	const struct slice slice = execution_slice(printer->inference, index);

	end_slice(printer->trace, &slice, time_ns);
}

static int put_executions(struct chrome_trace *trace, const struct inference *inference)
{
	struct execution_printer printer = { { begin_execution, end_execution }, trace, inference };

	return overlap_walk(&trace->overlap, inference, &printer.visitor);
}

static int put_whole_inference(struct chrome_trace *trace, const struct inference *inference)
{
	const struct network *network = inference->network;
	char name[64];
	const struct slice slice = { name, "inference", network->pid, inference->tid };
	int err;

	snprintf(name, sizeof(name), "inference (network %llu)", network->id);
	start_event(trace, 'B', &slice, inference->start_ns);
	fprintf(trace->out, ",\"args\":{\"network\":%llu", network->id);
	if (inference->batch)
		fprintf(trace->out, ",\"batch\":%u", inference->batch);
	put_argument(trace->out, "missing", network->missing);
	put_argument(trace->out, "sampling", network->sampling);
	if (network->sampling)
		fprintf(trace->out, ",\"has_layers\":%s",
			is_sampled_out(inference) ? "false" : "true");
	put_argument(trace->out, "reason", inference->unfinished);
	if (inference->waits && !inference->unfinished)
		json_waits(trace->out, inference->end_ns - inference->start_ns, inference->waits);
	end_arguments(trace->out, inference->unfinished);
	err = put_executions(trace, inference);
	end_slice(trace, &slice, max(inference->start_ns, inference->end_ns));
	return err;
}

static int put_inference(struct sink *sink, const struct inference *inference)
{
	struct chrome_trace *trace = trace_of(sink);
	int err = is_span_network(inference->network) ? put_executions(trace, inference) :
							put_whole_inference(trace, inference);

	if (ferror(trace->out))
		return fail(EIO, "cannot write the trace: %s", strerror(errno));
	return err;
}

static void put_name(struct chrome_trace *trace, const char *kind, const struct task *task)
{
	start_event(trace, 'M', &(struct slice){ kind, "__metadata", task->pid, task->tid }, 0);
	fputs(",\"args\":{\"name\":", trace->out);
	json_string(trace->out, task->name);
	end_arguments(trace->out, false);
}

static int put_task(struct sink *sink, const struct task *task)
{
	if (!task->name)
		return 0;
	if (task->tid == task->pid)
		put_name(trace_of(sink), "process_name", task);
	put_name(trace_of(sink), "thread_name", task);
	return 0;
}

/* A loss belongs to no thread, so it is a mark across all of them. */
static int put_loss(struct sink *sink, const struct loss *loss)
{
	struct chrome_trace *trace = trace_of(sink);

	start_event(trace, 'i', &(struct slice){ "data lost", "loss" }, loss->start_ns);
	fprintf(trace->out,
		",\"s\":\"g\",\"args\":{\"duration_ns\":%llu,\"records\":%llu,\"inferences\":%llu",
		max(loss->end_ns, loss->start_ns) - loss->start_ns, loss->records,
		loss->inferences);
	put_argument(trace->out, "reason", loss->reason);
	end_arguments(trace->out, false);
	return 0;
}

void chrome_trace_init(struct chrome_trace *trace, FILE *out)
{
	*trace = (struct chrome_trace){
		.sink.inference = put_inference,
		.sink.task = put_task,
		.sink.loss = put_loss,
		.out = out,
	};
}

void chrome_trace_finish(struct chrome_trace *trace)
{
	fputs(trace->nr_events ? "\n]}\n" : DOCUMENT_START "]}\n", trace->out);
}

void chrome_trace_clear(struct chrome_trace *trace)
{
	overlap_clear(&trace->overlap);
}
