// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Functions of every shape. Each command, from the arguments or else from the input, is a
 * function's name and its argument. mark() prints the time, which shows what a traced call has to
 * cover.
 */
#include <csetjmp>
#include <cstdio>
#include <ctime>
#include <dlfcn.h>

/* A weak function may be replaced, so the compiler neither inlines it nor assumes what it does. */
#define OPAQUE extern "C" __attribute__((weak, noinline))

static volatile int sink;
static jmp_buf landing;

OPAQUE int mark(int value)
{
	timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%lld\n", now.tv_sec * 1000000000LL + now.tv_nsec);
	return value;
}

OPAQUE __attribute__((cold)) int rare_mark(int value)
{
	return mark(value) + 1;
}

int (*volatile indirect_mark)(int) = mark;

OPAQUE int plain(int n)
{
	return mark(n) + 1;
}

OPAQUE int nest(int n)
{
	return plain(n) + plain(n);
}

OPAQUE int recurse(int n)
{
	return (n ? recurse(n - 1) : mark(n)) + sink;
}

OPAQUE int tail(int n)
{
	return plain(n) > 1 ? mark(n) : sink;
}

OPAQUE int indirect_tail(int n)
{
	return plain(n) > 1 ? indirect_mark(n) : sink;
}

OPAQUE int cold_part(int n)
{
	if (n)
		return rare_mark(n) * 3;
	return mark(n) + 1;
}

/* Only the table leads to the cold case. */
OPAQUE int cold_case(int n)
{
	switch (n & 7) {
	case 0:
		return mark(3) + 1;
	case 1:
		return mark(9) * 5;
	case 2:
		return mark(4) ^ 7;
	case 3:
		return rare_mark(1);
	case 4:
		return mark(8) | 64;
	case 5:
		return mark(2) / 3;
	case 6:
		return mark(7) << 2;
	default:
		return mark(5) & 6;
	}
}

/* With no frame, its jump looks much like a tail call. */
OPAQUE int leaf_switch(int n)
{
	switch (n) {
	case 0:
		return sink + 1;
	case 1:
		return sink * 5;
	case 2:
		return sink ^ 7;
	case 3:
		return sink - 9;
	case 4:
		return sink | 64;
	case 5:
		return sink / 3;
	default:
		return 0;
	}
}

/* And this jump looks exactly like one. */
OPAQUE int computed_goto(int n)
{
	static void *volatile next;

	next = n ? &&odd : &&even;
	goto *next;
odd:
	return sink + 1;
even:
	return sink * 5;
}

OPAQUE int thrower(int n)
{
	if (mark(n))
		throw n;
	return sink;
}

OPAQUE int catcher(int n)
{
	try {
		return thrower(n) + 1;
	} catch (int) {
		return thrower(0) + 2;
	}
}

OPAQUE int jumper(int n)
{
	if (mark(n))
		longjmp(landing, 1);
	return sink;
}

OPAQUE int lander(int n)
{
	if (setjmp(landing))
		return jumper(0) + 2;
	return jumper(n) + 1;
}

/* The inner calls throw, and the one at depth 2 returns through the same code. */
OPAQUE int rethrow(int n)
{
	if (!n)
		throw mark(n);
	try {
		return rethrow(n - 1) + sink;
	} catch (int) {
		if (n < 2)
			throw;
	}
	return sink;
}

OPAQUE int undecodable(int n)
{
#ifdef __x86_64__
	asm volatile("jmp 1f; .byte 0x06, 0x07; 1:");
#else
	asm volatile("b 1f; .inst 0xffffffff; 1:");
#endif
	return mark(n) + 1;
}

/* The data reads as a return. */
OPAQUE int holds_data(int n)
{
#ifdef __x86_64__
	asm volatile("jmp 1f; .byte 0xc3; 1:");
#else
	asm volatile("b 1f; .inst 0xd65f03c0; 1:");
#endif
	return mark(n) + 1;
}

namespace app
{
__attribute__((weak, noinline)) int step(int n)
{
	return mark(n) + 1;
}

__attribute__((weak, noinline)) int step(const char *text)
{
	return mark(*text) + 2;
}
} // namespace app

OPAQUE int overloads(int n)
{
	return app::step(n) + app::step("");
}

#define ONE(name)                \
	OPAQUE int name(int n)   \
	{                        \
		return sink + n; \
	}
#define FIVE(name, a, b, c, d, e)  ONE(name##a) ONE(name##b) ONE(name##c) ONE(name##d) ONE(name##e)
#define TEN(name)		   FIVE(name, 0, 1, 2, 3, 4) FIVE(name, 5, 6, 7, 8, 9)
#define FIFTY(name, a, b, c, d, e) TEN(name##a) TEN(name##b) TEN(name##c) TEN(name##d) TEN(name##e)
#define HUNDRED(name)		   FIFTY(name, 0, 1, 2, 3, 4) FIFTY(name, 5, 6, 7, 8, 9)

HUNDRED(many_0)
HUNDRED(many_1)
HUNDRED(many_2)
HUNDRED(many_3)
HUNDRED(many_4)
HUNDRED(many_5)

static bool run(const char *command)
{
	char name[64];
	int argument, (*function)(int);

	if (sscanf(command, "%63s %d", name, &argument) != 2)
		return false;
	function = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, name));
	if (!function)
		return false;
	function(argument);
	puts("saw done");
	return !fflush(stdout);
}

int main(int argc, char **argv)
{
	char line[128];

	for (int i = 1; i < argc; i++)
		if (!run(argv[i]))
			return 1;
	while (argc == 1 && fgets(line, sizeof(line), stdin))
		if (!run(line))
			return 1;
	return 0;
}
