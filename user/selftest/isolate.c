// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "selftest/isolate.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/units.h"

#define POLL_USEC 2000
/* A process that is stuck in the kernel outlives SIGKILL, and is left behind after this long. */
#define KILL_WAIT_NS (2 * NSEC_PER_SEC)

#define explain(outcome, ...) snprintf((outcome)->reason, sizeof((outcome)->reason), __VA_ARGS__)

static void run_in_child(int (*run)(void), struct outcome *shared)
{
	int result;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	dup2(STDERR_FILENO, STDOUT_FILENO);
	result = run();
	explain(shared, "%s", result ? error_text() : "");
	if (result >= 0)
		shared->verdict = result ? VERDICT_SKIPPED : VERDICT_PASSED;
	_exit(0);
}

/* Leaves the child unreaped, so that its pid still names its group. */
static bool wait_for_exit(pid_t child, u64 timeout_ns, siginfo_t *end)
{
	u64 start = monotonic_ns();

	do {
		end->si_pid = 0;
		if (!waitid(P_PID, child, end, WEXITED | WNOHANG | WNOWAIT) && end->si_pid)
			return true;
		usleep(POLL_USEC);
	} while (monotonic_ns() - start < timeout_ns);
	return false;
}

static void supervise(pid_t child, u64 timeout_ns, const struct outcome *shared,
		      struct outcome *outcome)
{
	char limit[UNIT_TEXT_SIZE];
	siginfo_t end;

	setpgid(child, child);
	if (!wait_for_exit(child, timeout_ns, &end))
		explain(outcome, "hung: no result after %s",
			format_duration(limit, (double)timeout_ns));
	else if (end.si_code != CLD_EXITED)
		explain(outcome, "crashed: %s", strsignal(end.si_status));
	else if (end.si_status)
		explain(outcome, "exited with status %d", end.si_status);
	else
		*outcome = *shared;
	kill(-child, SIGKILL);
	if (wait_for_exit(child, KILL_WAIT_NS, &end))
		waitpid(child, NULL, 0);
}

static void run_in_process(int (*run)(void), u64 timeout_ns, struct outcome *outcome)
{
	struct outcome *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;

	*outcome = (struct outcome){ VERDICT_FAILED, "out of memory" };
	if (shared == MAP_FAILED)
		return;
	*shared = (struct outcome){ VERDICT_FAILED, "exited without a result" };
	/* If our parent left it ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child)
		run_in_child(run, shared);
	if (child < 0)
		explain(outcome, "cannot fork (%s)", strerror(errno));
	else
		supervise(child, timeout_ns, shared, outcome);
	munmap(shared, sizeof(*shared));
}

void run_isolated(const struct selftest_case *test, u64 timeout_ns, struct outcome *outcome)
{
	struct outcome cleaning;

	run_in_process(test->run, timeout_ns, outcome);
	if (!test->clean_up)
		return;
	run_in_process(test->clean_up, timeout_ns, &cleaning);
	if (cleaning.verdict == VERDICT_FAILED && outcome->verdict != VERDICT_FAILED)
		*outcome = cleaning;
}
