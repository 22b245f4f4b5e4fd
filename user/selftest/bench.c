// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "selftest/bench.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "selftest/case.h"
#include "util/units.h"

static int log_network(struct sink *sink, struct network *network)
{
	struct log *log = container_of(sink, struct log, sink);

	if (log->network)
		return fail(EINVAL, "the subject's one network was declared twice");
	log->network = network_get(network);
	return log->next ? sink_call(log->next, network, network) : 0;
}

static int log_inference(struct sink *sink, const struct inference *inference)
{
	struct log *log = container_of(sink, struct log, sink);
	struct logged_inference *entry = &log->inferences[log->count];

	if (log->count == MAX_LOGGED || inference->nr_executions > SUBJECT_LAYERS)
		return fail(EINVAL, "more was recorded than the subject ran");
	*entry = (struct logged_inference){ .start_ns = inference->start_ns,
					    .end_ns = inference->end_ns,
					    .pid = inference->network->pid,
					    .tid = inference->tid,
					    .is_unfinished = !!inference->unfinished,
					    .nr_steps = inference->nr_executions };
	for (u32 i = 0; i < entry->nr_steps; i++)
		entry->steps[i] = inference->executions[i];
	log->count++;
	return log->next ? sink_call(log->next, inference, inference) : 0;
}

static int log_loss(struct sink *sink, const struct loss *loss)
{
	struct log *log = container_of(sink, struct log, sink);

	log->nr_losses++;
	log->lost_inferences += loss->inferences;
	return log->next ? sink_call(log->next, loss, loss) : 0;
}

void log_init(struct log *log)
{
	memset(log, 0, sizeof(*log));
	log->sink = (struct sink){ log_network, .inference = log_inference, .loss = log_loss };
}

int expect_subject_layers(const struct log *log)
{
	const struct network *network = log->network;

	if (!network)
		return fail(EINVAL, "no network was recorded");
	if (network->nr_layers != SUBJECT_LAYERS)
		return fail(EINVAL, "%u of %d layers were recorded; missing: %s",
			    network->nr_layers, SUBJECT_LAYERS, network->missing ?: "nothing");
	for (int i = 0; i < SUBJECT_LAYERS; i++) {
		const char *name = network->layers[i].name ?: "";
		const char *backend = network->layers[i].backend ?: "";

		if (strcmp(name, subject_layer_names[i]) != 0 ||
		    strcmp(backend, SUBJECT_BACKEND) != 0)
			return fail(EINVAL, "layer '%s' on " SUBJECT_BACKEND " came as '%s' on %s",
				    subject_layer_names[i], name, backend);
	}
	return 0;
}

int require_privilege(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, sets) || !(sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)))
		return skip("needs CAP_SYS_ADMIN; run as root");
	if (access("/proc/self/exe", F_OK))
		return skip("needs CONFIG_PROC_FS, mounted on /proc");
	return 0;
}

int open_own_program(void)
{
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail(errno, "cannot open /proc/self/exe (%s)", strerror(errno)) : fd;
}

/* Only what is known to be absent is a skip: a kernel that has it all and refuses has failed. */
static int judge_refusal(int err)
{
	if (err == -EPERM)
		return skip("needs CAP_SYS_ADMIN in the first user namespace, and no lockdown");
	if (err == -ENOSYS)
		return skip("needs CONFIG_BPF_SYSCALL and CONFIG_PERF_EVENTS");
	if (access("/sys/devices", F_OK))
		return skip("needs CONFIG_SYSFS, mounted on /sys");
	if (access("/sys/bus/event_source/devices/uprobe", F_OK))
		return skip("needs CONFIG_UPROBE_EVENTS");
	if (!libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_KPROBE, NULL))
		return skip("needs CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS");
	if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_loop, NULL))
		return skip("needs bpf_loop(); use Linux 5.18 or later");
	return err;
}

int bench_open(struct bench **result)
{
	struct bench *bench = mmap(NULL, sizeof(*bench), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int epoll = epoll_create1(EPOLL_CLOEXEC), err;

	*result = bench;
	if (bench == MAP_FAILED)
		return fail_no_memory();
	if (epoll < 0)
		return errno == ENOSYS ?
			       skip("needs CONFIG_EPOLL") :
			       fail(errno, "cannot create an epoll (%s)", strerror(errno));
	err = require_privilege();
	if (err)
		return err;
	bench->program = open_own_program();
	if (bench->program < 0)
		return bench->program;
	subject_load(&bench->plan);
	log_init(&bench->log);
	bench->collector.decoder.sink = &bench->log.sink;
	err = collector_open(&bench->collector, false, MIN_BUFFER_SIZE, epoll);
	return err ? judge_refusal(err) : collector_set_plan(&bench->collector, 0, &bench->plan);
}

int bench_attach(struct bench *bench, pid_t pid)
{
	struct probe_request request = { &bench->plan, bench->program, 0, pid, ALL_ROLES };

	collector_set_recording(&bench->collector, true);
	return programs_attach(&bench->collector.programs, &request, &bench->attachment);
}

int bench_start(struct bench **result)
{
	return bench_open(result) ?: bench_attach(*result, getpid());
}

void bench_call(struct bench *bench, u32 count)
{
	for (; count && bench->nr_calls < MAX_LOGGED; count--) {
		struct call *call = &bench->calls[bench->nr_calls++];

		*call = (struct call){ monotonic_ns(), .pid = getpid(), .tid = gettid() };
		subject_run();
		call->after_ns = monotonic_ns();
	}
}

int bench_stop(struct bench *bench)
{
	collector_set_recording(&bench->collector, false);
	attachment_close(&bench->attachment);
	return collector_finish(&bench->collector, monotonic_ns());
}

static int expect_call(const struct logged_inference *seen, const struct call *call, u32 index)
{
	if (seen->is_unfinished)
		return fail(EINVAL, "inference %u is unfinished", index);
	if (seen->pid != call->pid || seen->tid != call->tid)
		return fail(EINVAL, "inference %u has pid %u and tid %u, not %u and %u", index,
			    seen->pid, seen->tid, call->pid, call->tid);
	return expect(call->before_ns <= seen->start_ns && seen->start_ns <= seen->end_ns &&
			      seen->end_ns <= call->after_ns,
		      "inference %u has times %llu to %llu ns, outside its call's %llu to %llu",
		      index, seen->start_ns, seen->end_ns, call->before_ns, call->after_ns);
}

int expect_calls(const struct bench *bench)
{
	const struct log *log = &bench->log;
	int err = expect(!log->nr_losses, "a loss was reported: %s",
			 bench->collector.decoder.totals.last_loss);

	if (!err && log->count != bench->nr_calls)
		return fail(EINVAL, "%u of %u inferences were recorded", log->count,
			    bench->nr_calls);
	for (u32 i = 0; !err && i < log->count; i++)
		err = expect_call(&log->inferences[i], &bench->calls[i], i);
	return err;
}
