/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The terminal as a full screen. There is one, because signal handlers must give it back. */
#ifndef NNSNOOP_TOP_SCREEN_H
#define NNSNOOP_TOP_SCREEN_H

#include "util/base.h"

enum {
	KEY_NONE = -1,
	KEY_ESCAPE = 033,
	KEY_UP = 0x100,
	KEY_DOWN,
	KEY_RIGHT,
	KEY_LEFT,
};

bool screen_is_possible(void);
/* Comes after signals_catch(). Keys wake @epoll, and notices are held back until the close. */
int screen_open(int epoll);
void screen_close(void);

/* Takes the terminal if we are in the foreground. True if it needs to be drawn afresh. */
bool screen_refresh(void);
void screen_size(int *columns, int *rows);
/* Does not wait. */
int screen_read_key(void);
/* Replaces what is shown with as many lines of @text as fit. */
void screen_show(const char *text);
/* Or NULL. */
const char *screen_last_notice(void);

#endif
