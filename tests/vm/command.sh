# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=dash
# Follows init.sh as the first process. boot.py puts the function run_command before this text.

# Unpacked packages never ran the scripts that make this cache and choose a BLAS.
[ -e /etc/ld.so.cache ] || /sbin/ldconfig -X /usr/lib/*/blas /usr/lib/*/lapack

until port=$(ls /dev/vport*p1 2>/dev/null); do
	sleep 0.1
done
/run/busybox mkfifo -m 666 /run/output
/run/busybox cat /run/output >"$port" &
(run_command) >/run/output 2>&1
status=$?

# What the command left running would hold the output open.
for process in /proc/[0-9]*; do
	case ${process#/proc/} in
	1 | "$!") ;;
	*) kill -KILL "${process#/proc/}" 2>/dev/null ;;
	esac
done
wait
echo "<2>command ended with status $status" >/dev/kmsg
/run/busybox poweroff -f
