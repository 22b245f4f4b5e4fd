// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Preloaded into nnsnoop to make its calls fail.
 *
 * A point is the 1st, 16th, 256th or 4096th call that arrives through one chain of callers. Its
 * name is the same in every run of a build, however threads and events interleave.
 *
 *	FAULT_KIND	alloc, write or attach
 *	FAULT_LOG	a file that gets a line for each point, and "fired" for the failure
 *	FAULT_POINT	the point that fails
 *	FAULT_LACKS	a tracepoint that the kernel is to seem to lack
 *	FAULT_LASTS	if set, every later call of the kind fails too
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <unwind.h>

#include "util/base.h"
#include "util/hash.h"

#define CHAIN_DEPTH 6
#define NR_COUNTERS (1 << 20)
#define PAGE_MASK   0xfff /* the part of an address that is not random */

#define real(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* dlsym() may allocate. */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");

enum kind {
	ALLOC,
	WRITE,
	ATTACH,
	NR_KINDS
};

static const struct {
	const char *name;
	int code;
} kinds[NR_KINDS] = { { "alloc", ENOMEM }, { "write", ENOSPC }, { "attach", EMFILE } };

static enum kind chosen_kind = NR_KINDS;
static u64 chosen_point;
static bool lasts, has_fired;
static int log_fd;
static u32 counters[NR_COUNTERS];

static void disarm(void)
{
	chosen_kind = NR_KINDS;
}

__attribute__((constructor)) static void arm(void)
{
	const char *kind = getenv("FAULT_KIND") ?: "";

	unsetenv("LD_PRELOAD");
	pthread_atfork(NULL, NULL, disarm);
	log_fd = open(getenv("FAULT_LOG") ?: "/dev/null", O_WRONLY | O_APPEND | O_CLOEXEC);
	chosen_point = strtoull(getenv("FAULT_POINT") ?: "", NULL, 16);
	lasts = getenv("FAULT_LASTS");
	for (int i = 0; i < NR_KINDS; i++)
		if (!strcmp(kind, kinds[i].name))
			chosen_kind = i;
}

struct chain {
	u64 hash;
	int depth;
};

static _Unwind_Reason_Code add_caller(struct _Unwind_Context *frame, void *context)
{
	struct chain *chain = context;

	chain->hash = hash_mix(chain->hash, _Unwind_GetIP(frame) & PAGE_MASK);
	return ++chain->depth < CHAIN_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void note(char *line)
{
	if (writev(log_fd, &(struct iovec){ line, strlen(line) }, 1) < 0)
		abort();
}

static bool is_chosen_point(void)
{
	struct chain chain = { 0 };
	char line[32];
	u64 point;
	u32 count;

	_Unwind_Backtrace(add_caller, &chain);
	count = __atomic_add_fetch(&counters[chain.hash % NR_COUNTERS], 1, __ATOMIC_RELAXED);
	if (count != 1 && count != 16 && count != 256 && count != 4096)
		return false;
	point = hash_mix(chain.hash, count);
	snprintf(line, sizeof(line), point == chosen_point ? "fired\n" : "%llx\n", point);
	note(line);
	return point == chosen_point;
}

static bool fails(enum kind kind)
{
	if (kind != chosen_kind || !(has_fired ? lasts : is_chosen_point()))
		return false;
	has_fired = true;
	errno = kinds[kind].code;
	return true;
}

/* Allocation */

void *malloc(size_t size)
{
	return fails(ALLOC) ? NULL : libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails(ALLOC) ? NULL : libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	return size && fails(ALLOC) ? NULL : libc_realloc(block, size);
}

/* Writing. The writes within stdio cannot be replaced; tests reach them with a limit on size. */

static bool is_output(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) &&
	       (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY;
}

ssize_t write(int fd, const void *data, size_t size)
{
	return is_output(fd) && fails(WRITE) ? -1 : real(write)(fd, data, size);
}

ssize_t pwritev2(int fd, const struct iovec *vector, int count, off_t offset, int flags)
{
	return fails(WRITE) ? -1 : real(pwritev2)(fd, vector, count, offset, flags);
}

int close(int fd)
{
	bool was_output = is_output(fd);

	return real(close)(fd) ?: was_output && fails(WRITE) ? -1 : 0;
}

int fclose(FILE *stream)
{
	bool was_output = is_output(fileno(stream));

	return real(fclose)(stream) ?: was_output && fails(WRITE) ? EOF : 0;
}

int rename(const char *from, const char *to)
{
	return fails(WRITE) ? -1 : real(rename)(from, to);
}

/* Attaching */

static bool attaches(long number, long command)
{
	if (number != SYS_bpf)
		return number == SYS_perf_event_open || number == SYS_pidfd_open;
	return command == BPF_MAP_CREATE || command == BPF_MAP_UPDATE_ELEM ||
	       command == BPF_BTF_LOAD || command == BPF_PROG_LOAD || command == BPF_LINK_CREATE ||
	       command == BPF_RAW_TRACEPOINT_OPEN;
}

static bool asks_for_lacking_tracepoint(long number, const long *words)
{
	const char *lacking = getenv("FAULT_LACKS");
	const union bpf_attr *attributes = (const void *)words[1];

	return lacking && number == SYS_bpf && (int)words[0] == BPF_RAW_TRACEPOINT_OPEN &&
	       !strcmp((const char *)attributes->raw_tracepoint.name, lacking);
}

long syscall(long number, ...)
{
	long words[6];
	va_list args;

	va_start(args, number);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = va_arg(args, long);
	va_end(args);
	if (asks_for_lacking_tracepoint(number, words)) {
		errno = ENOENT;
		return -1;
	}
	if (attaches(number, (int)words[0]) && fails(ATTACH))
		return -1;
	return real(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	if ((flags & MAP_SHARED) && fails(ATTACH))
		return MAP_FAILED;
	return real(mmap)(address, size, protection, flags, fd, offset);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	return mmap(address, size, protection, flags, fd, offset);
}

int epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
	return fails(ATTACH) ? -1 : real(epoll_ctl)(epoll, operation, fd, event);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
		   void *argument)
{
	return fails(ATTACH) ? EAGAIN : real(pthread_create)(thread, attributes, start, argument);
}
