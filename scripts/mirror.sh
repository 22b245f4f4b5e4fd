#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Prints the Debian mirror: DEBIAN_MIRROR, or else the one that apt uses here.
# With --security, prints apt's mirror of security updates, if it has one.
set -eu

host_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' \
		"Identifier: Packages" "Component: main" |
		awk -v want="$1" '$1 ~ /debian/ && ($2 ~ /-security$/) == want { print $1; exit }'
}

if [ "${1:-}" = --security ]; then
	host_mirror 1
	exit
fi
mirror=${DEBIAN_MIRROR:-$(host_mirror 0)}
if [ -z "$mirror" ]; then
	echo "$0: apt knows no Debian mirror; name one in DEBIAN_MIRROR" >&2
	exit 1
fi
echo "$mirror"
