#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# bootstrap.sh FOLDER PACKAGE...: makes a minimal Debian 12 that has the packages too.
set -eu

folder=$1
shift
mirror=$("$(dirname "$0")/../../scripts/mirror.sh")
rm -rf --one-file-system "$folder"
mkdir -p "$folder"
{
	unshare --mount --pid --fork debootstrap --variant=minbase bookworm "$folder" "$mirror" &&
		"$(dirname "$0")/enter.sh" "$folder" apt-get update &&
		"$(dirname "$0")/enter.sh" "$folder" apt-get -y install --no-install-recommends "$@" &&
		"$(dirname "$0")/enter.sh" "$folder" apt-get clean
} >"$folder.log" 2>&1 || {
	tail "$folder.log" >&2
	exit 1
}
