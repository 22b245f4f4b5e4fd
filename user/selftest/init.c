// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "selftest/init.h"

#include <stdio.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

/* PROC_PID_INIT_INO, which the kernel keeps fixed. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

/* A case that needs what could not be mounted says so when it skips. */
static void mount_unless(const char *witness, const char *type, const char *place)
{
	if (!access(witness, F_OK))
		return;
	mkdir(place, 0755);
	mount(type, place, type, 0, NULL);
}

bool init_prepare(void)
{
	struct stat namespace;

	if (getpid() != 1 || !access("/proc/self", F_OK))
		return false;
	mount_unless("/proc/self", "proc", "/proc");
	mount_unless("/sys/devices", "sysfs", "/sys");
	return !stat("/proc/self/ns/pid", &namespace) && namespace.st_ino == FIRST_PID_NAMESPACE;
}

void init_power_off(int status)
{
	printf("# exit status %d\n", status);
	fflush(stdout);
	tcdrain(STDOUT_FILENO);
	sync();
	reboot(RB_POWER_OFF);
}
