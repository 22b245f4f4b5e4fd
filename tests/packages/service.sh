#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Runs in a guest: boots systemd, uses the service, and prints sections for test_service.py.
set -eu

await() {
	tries=600
	until "$@" >/dev/null 2>&1; do
		tries=$((tries - 1))
		[ $tries -gt 0 ] || { echo "gave up on: $*" && exit 1; }
		sleep 0.2
	done
}

if [ $# -eq 0 ]; then
	# A first boot's housekeeping is slow under emulation.
	for unit in ldconfig.service systemd-journal-catalog-update.service systemd-sysusers.service \
		systemd-firstboot.service systemd-tmpfiles-setup.service timers.target; do
		ln -s /dev/null "/etc/systemd/system/$unit"
	done
	container="test" unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=basic.target \
		>/dev/null 2>&1 &
	await grep . "/proc/$!/task/$!/children"
	read -r init _ <"/proc/$!/task/$!/children" || true
	await test -S "/proc/$init/root/run/systemd/private"
	exec nsenter --target "$init" --mount --pid "$0" inside
fi

state=/var/lib/nnsnoop
runs=0

has_started() {
	[ "$(journalctl -u nnsnoop | grep -c 'nnsnoop: recording')" -eq $runs ]
}

restart() {
	systemctl reset-failed
	systemctl restart nnsnoop
	runs=$((runs + 1))
	await has_started
}

has_run() {
	[ "$(grep -c 'saw done' /tmp/seen)" -eq "$1" ]
}

holds_inferences() {
	nnsnoop report "$1" | grep -q relu2
}

trap 'echo "== journal"; journalctl -u nnsnoop -o cat' EXIT
systemctl start basic.target
echo "== after boot"
systemctl is-enabled nnsnoop || true
systemctl is-active nnsnoop || true

# The hardest target: another user's, already running, with a runtime that only that user reads,
# in a folder that the sandbox replaces.
install -d -m 700 -o nobody /tmp/private
install -m 600 -o nobody /usr/lib/*/libarmnn.so.22 /tmp/private
mkfifo /tmp/commands
LD_LIBRARY_PATH=/tmp/private setpriv --reuid=nobody /usr/local/bin/subject </tmp/commands >/tmp/seen &
exec 3>/tmp/commands
echo "load a chain 2" >&3
await has_run 1

echo 'OPTIONS="--ring 1M"' >/etc/default/nnsnoop
restart
echo "== status"
cat "/proc/$(systemctl show --value -p MainPID nnsnoop)/status"
echo "== locks"
cat /proc/locks
echo "run a 5" >&3
await has_run 2
sleep 1 # for the collector to read its rings
systemctl kill --signal=USR2 nnsnoop
await holds_inferences $state/flight.data.1.gz
echo "== on request"
nnsnoop report $state/flight.data.1.gz

echo 'OPTIONS="--ring 1M --slower-than 1us --comm subject"' >/etc/default/nnsnoop
restart
echo "run a 1" >&3
await holds_inferences $state/flight.data.3.gz
echo "== after a slow inference"
nnsnoop report $state/flight.data.3.gz
echo "== after a restart"
ls $state/
echo "== first snapshot again"
nnsnoop report $state/flight.data.1.gz

# With the default options, and numbers that sort wrongly as text.
systemctl stop nnsnoop
touch $state/flight.data.9.gz $state/flight.data.10.gz $state/flight.data.11.gz
echo KEEP=2 >/etc/default/nnsnoop
restart
echo "== thinned"
find $state/ -type f -size 0 -printf '%f\n' -o -name '*.[1-9].gz' -printf '%f\n' | sort

export DPKG_MAINTSCRIPT_PACKAGE=nnsnoop
"$(dirname "$0")/control/prerm" remove
echo "== removed"
systemctl is-active nnsnoop || true
"$(dirname "$0")/control/postrm" purge
echo "== purged"
find /var/lib -name nnsnoop -not -path '*/systemd/*'
