#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# enter.sh ROOT COMMAND...: runs a command in a root. No mount or process outlives it.
# The folder that SHARE names is there too, read-only.
set -eu

if [ $$ -ne 1 ]; then
	exec unshare --mount --propagation private --pid --fork --kill-child "$0" "$@"
fi
root=$1
shift
mount -t proc proc "$root/proc"
mount --bind -o ro /sys "$root/sys"
mount --rbind /dev "$root/dev"
if [ -n "${SHARE:-}" ]; then
	mkdir -p "$root$SHARE"
	mount --bind -o ro "$SHARE" "$root$SHARE"
fi
env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive chroot "$root" "$@"
