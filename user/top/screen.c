// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "top/screen.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "util/error.h"

/* The alternate screen, with no cursor and no wrapping. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"

#define MAX_NOTICES 32

static const int caught[] = { SIGWINCH, SIGCONT, SIGTSTP, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1,
			      SIGALRM,	SIGXCPU, SIGABRT, SIGBUS, SIGFPE,  SIGILL, SIGSEGV };
static struct sigaction previous[NSIG];
static struct termios cooked;
static volatile sig_atomic_t is_taken, is_stale, is_ending;
static bool is_open;
static char *notices[MAX_NOTICES];
static u64 nr_notices;

bool screen_is_possible(void)
{
	return isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) >= 0 &&
	       strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

static void put(const char *text, size_t length)
{
	for (ssize_t done; length; text += done, length -= done) {
		done = write(STDOUT_FILENO, text, length);
		if (done <= 0)
			return;
	}
}

static void give_back(void)
{
	if (!is_taken)
		return;
	is_taken = false;
	put(LEAVE, strlen(LEAVE));
	tcsetattr(STDIN_FILENO, TCSANOW, &cooked);
}

/* Returns only after a stop. */
static void act_by_default(int number)
{
	struct sigaction ours;
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigaction(number, &ours, NULL);
}

static void on_signal(int number)
{
	int saved_errno = errno;

	is_stale = true;
	if (number != SIGWINCH && number != SIGCONT) {
		give_back();
		if (number != SIGTSTP)
			is_ending = true;
		if (previous[number].sa_handler == SIG_DFL ||
		    previous[number].sa_flags & SA_SIGINFO)
			act_by_default(number);
		else
			previous[number].sa_handler(number);
	}
	errno = saved_errno;
}

/* A handler must not give the terminal back half way through a change to it. */
static sigset_t block_signals(void)
{
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	return before;
}

static void hold_notice(const char *text)
{
	char **slot = &notices[nr_notices++ % MAX_NOTICES];

	free(*slot);
	*slot = strdup(text);
	is_stale = true;
}

const char *screen_last_notice(void)
{
	return nr_notices ? notices[(nr_notices - 1) % MAX_NOTICES] : NULL;
}

int screen_open(int epoll)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &event))
		return fail(errno, "cannot watch for keys: %s; try --batch", strerror(errno));
	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		sigaction(caught[i], NULL, &previous[caught[i]]);
		if (previous[caught[i]].sa_handler != SIG_IGN)
			sigaction(caught[i], &action, NULL);
	}
	if (isatty(STDERR_FILENO))
		notice_divert(hold_notice);
	is_open = true;
	return 0;
}

void screen_close(void)
{
	u64 first = nr_notices > MAX_NOTICES ? nr_notices - MAX_NOTICES : 0;
	sigset_t before;

	if (!is_open)
		return;
	is_open = false;
	before = block_signals();
	give_back();
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaction(caught[i], &previous[caught[i]], NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	notice_divert(NULL);
	if (first)
		notice("%llu earlier %s not kept", first,
		       first == 1 ? "message was" : "messages were");
	for (u64 i = first; i < nr_notices; i++) {
		notice("%s", notices[i % MAX_NOTICES] ?: "out of memory");
		free(notices[i % MAX_NOTICES]);
	}
}

static bool is_foreground(void)
{
	return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static void take(void)
{
	sigset_t before = block_signals();

	if (!is_ending && is_foreground() && (is_taken || !tcgetattr(STDIN_FILENO, &cooked))) {
		struct termios raw = cooked;

		raw.c_lflag &= ~(ICANON | ECHO);
		raw.c_cc[VMIN] = 0;
		raw.c_cc[VTIME] = 0;
		tcsetattr(STDIN_FILENO, TCSANOW, &raw);
		if (!is_taken)
			put(ENTER, strlen(ENTER));
		is_taken = true;
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
}

bool screen_refresh(void)
{
	if (is_taken && !is_stale)
		return false;
	is_stale = false;
	take(); /* even if taken: the shell resets the modes after a SIGSTOP */
	return is_taken;
}

void screen_size(int *columns, int *rows)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	*columns = size.ws_col ?: 80;
	*rows = size.ws_row ?: 24;
}

static int read_byte(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	u8 byte;

	return is_taken && poll(&input, 1, 0) > 0 && read(STDIN_FILENO, &byte, 1) == 1 ? byte :
											 KEY_NONE;
}

int screen_read_key(void)
{
	int key = read_byte();

	if (key != KEY_ESCAPE)
		return key;
	key = read_byte();
	if (key != '[' && key != 'O')
		return KEY_ESCAPE;
	do
		key = read_byte();
	while (key != KEY_NONE && key < '@');
	return key >= 'A' && key <= 'D' ? KEY_UP + key - 'A' : 0;
}

void screen_show(const char *text)
{
	sigset_t before = block_signals();
	int columns, rows;

	screen_size(&columns, &rows);
	for (int row = 1; is_taken && row <= rows; row++) {
		int length = (int)strcspn(text, "\n");

		dprintf(STDOUT_FILENO, "\033[%dH\033[K%.*s", row, length, text);
		text += length + !!text[length];
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
}
