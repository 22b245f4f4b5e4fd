#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Installs the Debian packages that a purpose needs, and does nothing when all are there.
set -eu

build="make gcc libc6-dev clang bpftool libbpf-dev libelf-dev zlib1g-dev libcapstone-dev libiberty-dev"
install="python3-docutils"
deb="$install build-essential debhelper dh-dkms"
demo="g++ libarmnn-dev libarmnn-cpuref-backend22 libarmnntfliteparser-dev"
recipes="ocl-icd-opencl-dev libopencv-dnn-dev"
check="$recipes pocl-opencl-icd graphviz less libcmocka-dev perl python3 python3-docutils python3-numpy python3-pyarmnn tmux"
vm="qemu-system-x86 qemu-system-arm cpio debian-archive-keyring trace-cmd linux-perf"
[ "$(uname -m)" = aarch64 ] || vm="$vm g++-aarch64-linux-gnu"
packages="debootstrap debian-archive-keyring lintian git python3 qemu-system-x86 cpio"
lint="$recipes libcmocka-dev clang-format clang-tidy sparse shellcheck flake8 mypy"
fuzz="libclang-rt-14-dev llvm libcmocka-dev"
[ "$(uname -m)" = aarch64 ] || fuzz="$fuzz g++-aarch64-linux-gnu"
command -v npm >/dev/null || check="$check nodejs npm"

case "${1:-all}" in
build) wanted="$build" ;;
install) wanted="$build $install" ;;
deb) wanted="$build $deb" ;;
demo) wanted="$build $demo" ;;
check) wanted="$build $demo $check" ;;
vm) wanted="$build $demo $check $vm" ;;
packages) wanted="$build $demo $deb $packages" ;;
lint) wanted="$build $demo $lint" ;;
fuzz) wanted="$build $demo $fuzz" ;;
bench) wanted="$build $demo python3 bpftrace linux-perf" ;;
all) wanted="$build $demo $check $vm $lint $deb $packages" ;;
*)
	echo "usage: $0 [build|install|deb|demo|check|vm|packages|lint|fuzz|bench|all]" >&2
	exit 2
	;;
esac

if ! command -v dpkg-query >/dev/null; then
	echo "$0: not a Debian system; assuming that it has the equivalents of: $wanted" >&2
	exit 0
fi

# shellcheck disable=SC2086 # the list is meant to split into words
installed=$(dpkg-query -W -f '${db:Status-Status}=${Package} ' $wanted 2>/dev/null || true)
missing=
for package in $wanted; do
	case " $installed" in
	*" installed=$package "*) ;;
	*) missing="$missing $package" ;;
	esac
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" -ne 0 ]; then
	echo "$0: missing packages:$missing; install them with 'sudo $0 ${1:-all}'" >&2
	exit 1
fi

echo "Installing$missing"
export DEBIAN_FRONTEND=noninteractive
apt-get -qq update
# shellcheck disable=SC2086
apt-get -qq install --no-install-recommends $missing
