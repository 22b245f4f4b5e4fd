// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Hands the subject's plan to the module, and reads its events in a tracefs instance of our own. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bridge/module.h"
#include "selftest/bench.h"
#include "selftest/case.h"

#define TRACEFS	      "/sys/kernel/tracing"
#define MARK	      "the subject runs"
#define NR_INFERENCES 3
#define LINE_SIZE     1024

struct trace {
	FILE *file;
	char task[LINE_SIZE]; /* how the subject's thread starts a line */
	char line[LINE_SIZE];
};

/* It is named after the runner, which is the parent of both the case and its clean-up. */
static const char *instance_path(const char *file)
{
	static char path[128];

	snprintf(path, sizeof(path), TRACEFS "/instances/nnsnoop-selftest-%d/%s", getppid(), file);
	return path;
}

static int write_control(const char *file, const char *text)
{
	int fd = open(instance_path(file), O_WRONLY | O_CLOEXEC), err = 0;

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err = fail(errno, "cannot write to %s (%s)", instance_path(file), strerror(errno));
	if (fd >= 0)
		close(fd);
	return err;
}

static int start_instance(void)
{
	if (access(TRACEFS "/instances", F_OK))
		return skip("needs CONFIG_FTRACE, with tracefs mounted on " TRACEFS);
	if (mkdir(instance_path(""), 0700))
		return fail(errno, "cannot make %s (%s)", instance_path(""), strerror(errno));
	return write_control("trace_clock", "mono") ?: write_control("events/nnsnoop/enable", "1");
}

static int name_layers(int module)
{
	char text[SUBJECT_LAYERS * 64];
	struct nnsnoop_names names = { .key = subject_key(),
				       .text = (uintptr_t)text,
				       .pid = getpid(),
				       .network = 1,
				       .nr_queues = 1,
				       .queues = { { .count = SUBJECT_LAYERS } } };
	char *end = text;

	for (int i = 0; i < SUBJECT_LAYERS; i++)
		end = stpcpy(stpcpy(end, subject_layer_names[i]) + 1, SUBJECT_BACKEND) + 1;
	names.text_size = end - text;
	return module_set_names(module, &names);
}

static int probe_subject(int module)
{
	static struct plan plan;
	int program = open_own_program();

	if (program < 0)
		return program;
	subject_load(&plan);
	return module_add_process(module, getpid())		  ?:
		       module_add_plan(module, 0, &plan, program) ?:
								    name_layers(module);
}

/* The mark tells us the thread's id as ftrace has it, which is not ours in a PID namespace. */
static void *run_subject(void *result)
{
	*(int *)result = write_control("trace_marker", MARK);
	for (int i = 0; i < NR_INFERENCES; i++)
		subject_run();
	return NULL;
}

static int run_in_thread(void)
{
	pthread_t thread;
	int err, code = pthread_create(&thread, NULL, run_subject, &err);

	if (code)
		return fail(code, "cannot start a thread (%s)", strerror(code));
	pthread_join(thread, NULL);
	return err;
}

/* The instance also gets the events of any other bridge. */
static bool read_line_with(struct trace *trace, const char *text)
{
	while (fgets(trace->line, sizeof(trace->line), trace->file)) {
		trace->line[strcspn(trace->line, "\n")] = '\0';
		if (strstr(trace->line, text))
			return true;
	}
	return false;
}

static int expect_event(struct trace *trace, const char *event, const char *layer)
{
	if (!read_line_with(trace, trace->task))
		return fail(EINVAL, "the subject's thread lacks an event: %s", event);
	if (!strstr(trace->line, event) ||
	    (layer && (!strstr(trace->line, layer) || !strstr(trace->line, SUBJECT_BACKEND))))
		return fail(EINVAL, "expected %s of %s, but read '%s'", event,
			    layer ?: "the network", trace->line);
	return 0;
}

static int expect_inference(struct trace *trace)
{
	int err = expect_event(trace, "inference_begin", NULL);

	for (int i = 0; !err && i < SUBJECT_LAYERS; i++)
		err = expect_event(trace, "workload_begin", subject_layer_names[i]) ?:
			      expect_event(trace, "workload_end", subject_layer_names[i]);
	return err ?: expect_event(trace, "inference_end", NULL);
}

static int expect_events(struct trace *trace)
{
	int err = 0;

	if (!read_line_with(trace, MARK))
		return fail(EINVAL, "what was written to trace_marker is not in the trace");
	snprintf(trace->task, sizeof(trace->task), "%.*s", (int)strcspn(trace->line, "["),
		 trace->line);
	for (int i = 0; !err && i < NR_INFERENCES; i++)
		err = expect_inference(trace);
	return err   ?:
		       expect(!read_line_with(trace, trace->task), "an event too many: '%s'",
			      trace->line);
}

static int read_trace(void)
{
	struct trace trace = { fopen(instance_path("trace"), "re") };
	int err;

	if (!trace.file)
		return fail(errno, "cannot read the trace (%s)", strerror(errno));
	err = expect_events(&trace);
	fclose(trace.file);
	return err;
}

int check_bridge(void)
{
	int module, err = require_privilege();

	if (err)
		return err;
	module = module_open(0);
	if (module == -ENOENT || module == -EPERM || module == -EACCES)
		return skip("needs nnsnoop.ko: %s", error_text());
	if (module < 0)
		return module;
	return start_instance() ?: probe_subject(module) ?: run_in_thread() ?: read_trace();
}

int clean_up_bridge(void)
{
	if (access(instance_path(""), F_OK) || !rmdir(instance_path("")))
		return 0;
	return fail(errno, "cannot remove %s (%s)", instance_path(""), strerror(errno));
}
