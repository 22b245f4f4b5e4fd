// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/signals.h"

#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "util/error.h"
#include "util/units.h"

/* sudo and a terminal can both deliver one Ctrl-C, so a quick repeat is not impatience. */
#define PATIENCE_NS (2 * NSEC_PER_SEC)

static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGIO, SIGPIPE, SIGXFSZ };
static struct sigaction inherited[ARRAY_SIZE(caught)];
static volatile u64 stop_asked_ns;
static bool is_snapshot_wanted, is_nudged;
static int wakeup;

static void ask_to_stop(int number)
{
	if (stop_asked_ns && monotonic_ns() - stop_asked_ns > PATIENCE_NS)
		_exit(128 + number);
	if (!stop_asked_ns)
		stop_asked_ns = monotonic_ns();
}

static void on_signal(int number)
{
	int saved_errno = errno;

	if (number == SIGUSR2)
		__atomic_store_n(&is_snapshot_wanted, true, __ATOMIC_SEQ_CST);
	if (number == SIGUSR2 || number == SIGIO)
		__atomic_store_n(&is_nudged, true, __ATOMIC_SEQ_CST);
	else if (number != SIGPIPE && number != SIGXFSZ)
		ask_to_stop(number);
	eventfd_write(wakeup, 1);
	errno = saved_errno;
}

int signals_catch(int epoll)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, wakeup, &event))
		return fail(errno, "cannot watch for signals: %s", strerror(errno));
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		sigaction(caught[i], NULL, &inherited[i]);
		if (caught[i] != SIGHUP || inherited[i].sa_handler != SIG_IGN) /* nohup */
			sigaction(caught[i], &action, NULL);
	}
	return 0;
}

void signals_restore(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaction(caught[i], &inherited[i], NULL);
}

bool signals_ask_to_stop(void)
{
	return stop_asked_ns;
}

bool signals_take_snapshot_request(void)
{
	return __atomic_exchange_n(&is_snapshot_wanted, false, __ATOMIC_SEQ_CST);
}

bool signals_take_nudge(void)
{
	return __atomic_exchange_n(&is_nudged, false, __ATOMIC_SEQ_CST);
}
