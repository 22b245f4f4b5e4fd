// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftest/bench.h"
#include "selftest/case.h"
#include "timeline/reader.h"
#include "timeline/writer.h"

#define FEW	   10
#define MANY	   1000 /* their records would fill the ring about three times */
#define NR_THREADS 4

static int check_bpf_load(void)
{
	struct bench *bench;

	return bench_open(&bench);
}

static int trace_a_few(struct bench **bench)
{
	int err = bench_start(bench);

	if (err)
		return err;
	bench_call(*bench, FEW);
	return bench_stop(*bench);
}

static int check_uprobe_hit(void)
{
	struct bench *bench;

	return trace_a_few(&bench) ?: expect_calls(bench);
}

static int check_perf_link(void)
{
	return setenv("NNSNOOP_LINK", "perf", 1) ? fail_no_memory() : check_uprobe_hit();
}

static int check_subject_unharmed(void)
{
	struct bench *bench;
	int err = bench_start(&bench);
	u64 result;

	if (err)
		return err;
	result = subject_run();
	err = bench_stop(bench) ?: expect(bench->log.count == 1, "the probes were not hit");
	return err   ?:
		       expect(result == SUBJECT_RESULT, "the subject computed %llu, not %d", result,
			      SUBJECT_RESULT);
}

static int check_layer_names(void)
{
	struct bench *bench;

	return trace_a_few(&bench) ?: expect_subject_layers(&bench->log);
}

static int expect_steps(const struct logged_inference *seen)
{
	u64 time = seen->start_ns;

	if (seen->nr_steps != SUBJECT_LAYERS)
		return fail(EINVAL, "an inference has %u of %d workloads", seen->nr_steps,
			    SUBJECT_LAYERS);
	for (u32 i = 0; i < SUBJECT_LAYERS; i++) {
		const struct execution *step = &seen->steps[i];

		if (step->layer != i || step->start_ns < time || step->end_ns < step->start_ns ||
		    step->end_ns > seen->end_ns)
			return fail(EINVAL, "workload %u is out of order", i);
		time = step->end_ns;
	}
	return 0;
}

static int check_layer_times(void)
{
	struct bench *bench;
	int err = trace_a_few(&bench) ?: expect_calls(bench);

	for (u32 i = 0; !err && i < bench->log.count; i++)
		err = expect_steps(&bench->log.inferences[i]);
	return err;
}

static void *call_a_few(void *bench)
{
	bench_call(bench, FEW);
	return NULL;
}

static int check_thread_ids(void)
{
	struct bench *bench;
	int err = bench_start(&bench);

	for (int i = 0; !err && i < NR_THREADS; i++) {
		pthread_t thread;
		int code = pthread_create(&thread, NULL, call_a_few, bench);

		if (code)
			return fail(code, "cannot start a thread (%s)", strerror(code));
		pthread_join(thread, NULL);
		bench_call(bench, 1);
	}
	return err ?: bench_stop(bench) ?: expect_calls(bench);
}

static int move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		return fail(errno, "cannot move to CPU %d (%s)", cpu, strerror(errno));
	return 0;
}

/* Nothing is drained until the end, so the order has to come from merging the rings. */
static int check_time_order(void)
{
	struct bench *bench;
	cpu_set_t allowed;
	int err = bench_start(&bench);

	if (err)
		return err;
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return fail(errno, "cannot list the CPUs (%s)", strerror(errno));
	if (CPU_COUNT(&allowed) < 2)
		return skip("needs CONFIG_SMP and two CPUs");
	for (int i = 0; !err && i < FEW * CPU_SETSIZE; i++) {
		if (!CPU_ISSET(i % CPU_SETSIZE, &allowed))
			continue;
		err = move_to_cpu(i % CPU_SETSIZE);
		bench_call(bench, 1);
	}
	return err ?: bench_stop(bench) ?: expect_calls(bench);
}

static int check_ring_wrap(void)
{
	struct bench *bench;
	int err = bench_start(&bench) ?: move_to_cpu(sched_getcpu());
	u64 laps = 0;

	for (int i = 0; !err && i < MANY / FEW; i++) {
		bench_call(bench, FEW);
		err = collector_drain(&bench->collector);
	}
	err = err ?: bench_stop(bench) ?: expect_calls(bench);
	for (size_t i = 0; !err && i < bench->collector.rings.count; i++)
		laps += bench->collector.rings.rings[i].tail / bench->collector.rings.size;
	return err ?: expect(laps >= 2, "the ring went round %llu times, not twice", laps);
}

static int check_loss_accounting(void)
{
	struct bench *bench;
	int err = bench_start(&bench) ?: move_to_cpu(sched_getcpu());
	const struct log *log;
	u32 kept;

	if (err)
		return err;
	log = &bench->log;
	bench_call(bench, MANY);
	err = collector_drain(&bench->collector);
	kept = log->count;
	bench_call(bench, FEW);
	err = err ?: bench_stop(bench);
	if (err)
		return err;
	if (!log->lost_inferences || log->count + log->lost_inferences != bench->nr_calls)
		return fail(EINVAL, "of %u inferences, %u were recorded and %llu counted as lost",
			    bench->nr_calls, log->count, log->lost_inferences);
	return expect(log->count == kept + FEW, "%u of %d inferences after the loss were recorded",
		      log->count - kept, FEW);
}

/* *@child is as fork() returns it. */
static int fork_into_namespace(pid_t *child)
{
	if (unshare(CLONE_NEWPID))
		return errno == EINVAL ?
			       skip("needs CONFIG_PID_NS") :
		       errno == EPERM ?
			       skip("needs permission to make a PID namespace") :
			       fail(errno, "cannot make a PID namespace (%s)", strerror(errno));
	*child = fork();
	return *child < 0 ? fail(errno, "cannot fork (%s)", strerror(errno)) : 0;
}

static int call_in_child(struct bench *bench, pid_t *child)
{
	int gate[2], status, err;
	char byte;

	if (pipe(gate))
		return fail(errno, "cannot make a pipe (%s)", strerror(errno));
	err = fork_into_namespace(child);
	if (err)
		return err;
	if (!*child) {
		close(gate[1]);
		if (!read(gate[0], &byte, 1))
			bench_call(bench, FEW);
		_exit(0);
	}
	err = bench_attach(bench, *child);
	close(gate[1]);
	if (waitpid(*child, &status, 0) < 0)
		return fail(errno, "cannot wait for the subject (%s)", strerror(errno));
	return err ?: expect(!status, "the subject crashed: %s", strsignal(WTERMSIG(status)));
}

static int check_pid_namespace(void)
{
	struct bench *bench;
	pid_t child;
	int err = bench_open(&bench) ?: call_in_child(bench, &child) ?: bench_stop(bench);

	err = err ?: expect(bench->calls[0].pid == 1, "the subject did not run as pid 1");
	for (u32 i = 0; !err && i < bench->nr_calls; i++)
		bench->calls[i].pid = bench->calls[i].tid = child;
	return err ?: expect_calls(bench);
}

static int check_detach(void)
{
	size_t size;
	const u8 *code = subject_code(&size);
	struct bench *bench;
	u8 original[64];
	int err;

	size = min(size, sizeof(original));
	memcpy(original, code, size);
	err = bench_start(&bench) ?: expect(memcmp(original, code, size), "no breakpoint was set");
	if (err)
		return err;
	bench_call(bench, FEW);
	attachment_close(&bench->attachment);
	if (memcmp(original, code, size) != 0)
		return fail(EINVAL, "the code differs from what it was before the probes");
	subject_run();
	return bench_stop(bench) ?: expect_calls(bench);
}

struct memory_output {
	struct packet_output output;
	int fd;
};

static int write_packets(struct packet_output *output, const void *data, size_t size)
{
	if (write(container_of(output, struct memory_output, output)->fd, data, size) !=
	    (ssize_t)size)
		return fail(EIO, "cannot keep the capture in memory");
	return 0;
}

static int flush_packets(struct packet_output *output)
{
	return 0;
}

static bool is_same_inference(const struct logged_inference *a, const struct logged_inference *b)
{
	if (memcmp(a, b, offsetof(struct logged_inference, steps)) != 0)
		return false;
	for (u32 i = 0; i < a->nr_steps; i++)
		if (memcmp(&a->steps[i], &b->steps[i], offsetof(struct execution, unfinished)) != 0)
			return false;
	return true;
}

static int expect_read_back(int fd, const struct log *written)
{
	static struct log log;
	struct read_summary summary = { 0 };
	int err;

	log_init(&log);
	lseek(fd, 0, SEEK_SET);
	err = timeline_read_fd(fd, &log.sink, &summary) ?: expect_subject_layers(&log);
	if (err)
		return err;
	if (summary.cut || summary.stray_links || summary.unplaced || log.count != written->count)
		return fail(EINVAL, "the capture is damaged: %u of %u inferences were read back",
			    log.count, written->count);
	for (u32 i = 0; i < log.count; i++)
		if (!is_same_inference(&log.inferences[i], &written->inferences[i]))
			return fail(EINVAL, "inference %u was read back changed", i);
	return 0;
}

static int check_round_trip(void)
{
	struct memory_output memory = { { write_packets, flush_packets } };
	struct timeline_writer *writer;
	struct bench *bench;
	int err = bench_start(&bench);

	if (err)
		return err;
	memory.fd = memfd_create("capture", MFD_CLOEXEC);
	if (memory.fd < 0)
		return errno == ENOSYS ? skip("needs CONFIG_MEMFD_CREATE") :
					 fail(errno, "cannot make a file (%s)", strerror(errno));
	err = timeline_writer_new(&memory.output, getpid(), "nnsnoop", &writer);
	if (err)
		return err;
	bench->log.next = timeline_writer_sink(writer);
	bench_call(bench, FEW);
	err = bench_stop(bench) ?: expect_calls(bench) ?: sink_call(bench->log.next, flush);
	timeline_writer_free(writer);
	return err ?: expect_read_back(memory.fd, &bench->log);
}

const struct selftest_case selftest_cases[] = {
	{ "bpf-load", "the BPF programs load, and the rings open", check_bpf_load },
	{ "uprobe-hit", "each inference is recorded, within its call's times", check_uprobe_hit },
	{ "perf-link", "the same through perf events, as before Linux 6.6", check_perf_link },
	{ "subject-unharmed", "probed code computes the right result", check_subject_unharmed },
	{ "layer-names", "BPF reads the network from the subject's memory", check_layer_names },
	{ "layer-times", "each workload is timed, in order", check_layer_times },
	{ "thread-ids", "each inference has the id of its thread", check_thread_ids },
	{ "time-order", "inferences stay in order across CPUs", check_time_order },
	{ "ring-wrap", "nothing is lost as a ring wraps round", check_ring_wrap },
	{ "loss-accounting", "what a full ring drops is counted exactly", check_loss_accounting },
	{ "pid-namespace", "a subject in a PID namespace has our ids", check_pid_namespace },
	{ "detach", "removing the probes restores the code", check_detach },
	{ "round-trip", "a capture reads back as it was written", check_round_trip },
	{ "bridge", "the module's tracepoints fire in the traced thread", check_bridge,
	  clean_up_bridge },
};

const size_t nr_selftest_cases = ARRAY_SIZE(selftest_cases);
