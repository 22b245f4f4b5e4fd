#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=dash
# A test guest's first process. boot.py supplies /modules, /shares and /command.
# Any failure here ends init, which panics the kernel and so fails the run.
set -eu
/bin/busybox --install -s /bin

mount -t devtmpfs dev /dev
exec </dev/null >/dev/console 2>&1
for module in /modules/*; do
	insmod "$module"
done

mount -t tmpfs -o mode=755 root /guest
cd /guest
mkdir -p dev proc sys run root etc .etc/upper .etc/work tmp var/tmp
chmod 1777 tmp var/tmp
for name in bin sbin lib lib64; do
	ln -s "usr/$name" "$name"
done
mount -t proc proc proc
mount -t sysfs sys sys
mount -t tracefs tracefs sys/kernel/tracing
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t devtmpfs dev dev
mkdir dev/pts dev/shm
mount -t devpts devpts dev/pts
mount -t tmpfs shm dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
ip link set lo up

while read -r tag path; do
	mkdir -p ".$path"
	mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 "$tag" ".$path"
done </shares
mount -t overlay -o lowerdir=.etc/lower,upperdir=.etc/upper,workdir=.etc/work etc etc

cp /command .command
cp /bin/busybox run
# A new root rather than a chroot, in which user namespaces are refused.
exec switch_root /guest /run/busybox sh /.command
