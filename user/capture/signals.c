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

static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ };
static struct sigaction inherited[ARRAY_SIZE(caught)];
static volatile u64 stop_asked_ns;
static int wakeup;

static void on_signal(int number)
{
	int saved_errno = errno;

	if (number == SIGPIPE || number == SIGXFSZ)
		return;
	if (stop_asked_ns && monotonic_ns() - stop_asked_ns > PATIENCE_NS)
		_exit(128 + number);
	if (!stop_asked_ns)
		stop_asked_ns = monotonic_ns();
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
