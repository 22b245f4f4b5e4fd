// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The CPU time and peak memory of "nnsnoop report" on generated captures. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timeline/stream.h"

#define NR_LAYERS 32
#define MEGABYTE  1000000ULL
#define PID	  4242

static struct stream stream;
static int capture;
static u64 size, now_ns;

static int write_packets(struct packet_output *output, const void *data, size_t length)
{
	if (write(capture, data, length) != (ssize_t)length)
		err(1, "cannot write the capture");
	size += length;
	return 0;
}

static int flush_nothing(struct packet_output *output)
{
	return 0;
}

static u64 add_entity(enum word type, u64 head, enum word role)
{
	u64 entity = stream_entity(&stream);

	stream_type(&stream, entity, type);
	if (type == WORD_WORKLOAD)
		stream_text(&stream, entity, WORD_BACKEND_ID, "CpuAcc");
	if (role)
		stream_retain(&stream, head, entity, role);
	return entity;
}

static void add_event(u64 entity, enum word class)
{
	now_ns += 1000 + (now_ns * 0x9e3779b97f4a7c15ULL >> 48);
	stream_event(&stream, entity, class, now_ns, PID);
}

static void add_inference(u64 network, const u64 *workloads)
{
	u64 inference = add_entity(WORD_INFERENCE, network, WORD_EXECUTION_OF);

	add_event(inference, WORD_START_OF_LIFE);
	for (int i = 0; i < NR_LAYERS; i++) {
		u64 execution = add_entity(WORD_WORKLOAD_EXECUTION, inference, WORD_CHILD);

		stream_retain(&stream, workloads[i], execution, WORD_EXECUTION_OF);
		add_event(execution, WORD_START_OF_LIFE);
		add_event(execution, WORD_END_OF_LIFE);
	}
	add_event(inference, WORD_END_OF_LIFE);
}

/* A @native capture declares its input and output workloads anew for each inference. */
static void generate(bool native, u64 wanted)
{
	static struct packet_output output = { write_packets, flush_nothing };
	u64 network, layers[NR_LAYERS], workloads[NR_LAYERS];

	memset(&stream, 0, sizeof(stream));
	size = 0;
	stream_start(&stream, &output, PID, "bench");
	if (native) {
		u8 *metadata = stream.buffer + PACKET_HEADER_SIZE;

		memcpy(metadata + get_u32(metadata + METADATA_SOFTWARE), "Armnn", sizeof("Armnn"));
	}
	network = add_entity(WORD_NETWORK, 0, WORD_NONE);
	for (int i = 0; i < NR_LAYERS; i++) {
		layers[i] = add_entity(WORD_LAYER, network, WORD_CHILD);
		stream_number(&stream, layers[i], WORD_NAME, i);
		workloads[i] = add_entity(WORD_WORKLOAD, layers[i], WORD_CHILD);
	}
	while (size < wanted) {
		for (int i = 0; native && i < NR_LAYERS; i += NR_LAYERS - 1)
			workloads[i] = add_entity(WORD_WORKLOAD, layers[i], WORD_CHILD);
		add_inference(network, workloads);
	}
	stream_flush(&stream);
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void measure(const char *nnsnoop, const char *style)
{
	struct rusage usage;
	pid_t child = fork();
	double cpu;
	int status;

	if (!child) {
		lseek(capture, 0, SEEK_SET);
		if (dup2(capture, STDIN_FILENO) >= 0 && freopen("/dev/null", "w", stdout))
			execl(nnsnoop, nnsnoop, "report", "-", NULL);
		err(1, "cannot run %s", nnsnoop);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status)
		errx(1, "%s report failed", nnsnoop);
	cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
	printf("%-8s %7llu %7.2f %7.0f %8.1f\n", style, size / MEGABYTE, cpu,
	       (double)size / MEGABYTE / cpu, (double)usage.ru_maxrss * 1024 / MEGABYTE);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: read NNSNOOP FOLDER");
	setlinebuf(stdout);
	printf("%-8s %7s %7s %7s %8s\n", "STYLE", "MB", "CPU s", "MB/s", "PEAK MB");
	for (int native = 0; native <= 1; native++) {
		for (u64 megabytes = 200; megabytes <= 2000; megabytes *= 10) {
			capture = open(argv[2], O_TMPFILE | O_RDWR, 0600);
			if (capture < 0)
				err(1, "cannot create a file in %s", argv[2]);
			generate(native, megabytes * MEGABYTE);
			measure(argv[1], native ? "Arm NN" : "nnsnoop");
			close(capture);
		}
	}
	return 0;
}
