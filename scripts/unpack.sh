#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Unpacks Debian packages of any suite and architecture into a folder, without installing them.
set -eu

usage() {
	echo "usage: $0 [--alone] CACHE SUITE ARCH FOLDER PACKAGE..." >&2
	echo "  --alone  leave out dependencies, except the package that a kernel's name stands for" >&2
	exit 2
}

private() {
	program=$1
	shift
	"$program" -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" \
		-o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" \
		-o "Dir::Cache=$state" -o Dir::Cache::pkgcache=pkgcache.bin \
		-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- \
		-o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts=/dev/null \
		-o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3 "$@"
}

update_lists() {
	mirror=$("$(dirname "$0")/mirror.sh")
	security=$("$(dirname "$0")/mirror.sh" --security)
	entry="deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
	{
		echo "$entry $mirror $suite main"
		[ -z "$security" ] || echo "$entry $security $suite-security main"
	} >"$state/sources.list"
	: >"$state/status"
	private apt-get -qq update --error-on=any
}

resolve() {
	if $alone; then
		private apt-cache depends --important "$@" >"$state/plan"
		printf '%s\n' "$@"
		awk '$1 == "Depends:" && $2 ~ /^linux-(image|headers|kbuild)-/ { print $2 }' "$state/plan"
	else
		private apt-get -qq --simulate --no-install-recommends install "$@" >"$state/plan"
		awk '$1 == "Inst" { print $2 }' "$state/plan"
	fi
}

# shellcheck disable=SC2086 # the list is meant to split into words
extract() {
	packages=$(resolve "$@")
	files=$(cd "$state/lists" && private apt-get -qq --print-uris download $packages)
	(cd "$state/debs" && private apt-get -qq download $packages)
	for name in bin sbin lib lib64; do
		mkdir -p "$new/usr/$name"
		ln -s "usr/$name" "$new/$name"
	done
	for file in $(echo "$files" | cut -d' ' -f2); do
		dpkg-deb --fsys-tarfile "$state/debs/$file" |
			tar -x -C "$new" --keep-directory-symlink --no-same-owner \
				--exclude=./usr/share/doc --exclude=./usr/share/locale
	done
}

# An absolute link would lead out of the tree, to the host's files.
make_links_relative() {
	find "$new" -type l -lname '/*' | while read -r link; do
		target=$(realpath -ms --relative-to="$(dirname "$link")" "$new$(readlink "$link")")
		ln -sfn "$target" "$link"
	done
}

alone=false
if [ "${1:-}" = --alone ]; then
	alone=true
	shift
fi
[ $# -ge 5 ] || usage
suite=$2 arch=$3
state=$(realpath -m "$1/$suite-$arch")
folder=$(realpath -m "$4")
new=$folder.new
shift 4

mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/debs"
exec 9>"$state/lock"
flock 9
request="$suite $arch $alone $*"
[ "$(cat "$folder/.unpacked" 2>/dev/null)" != "$request" ] || exit 0
if [ -e "$folder" ] && [ ! -e "$folder/.unpacked" ]; then
	echo "$0: $folder exists and was not made by this script; remove it or name another" >&2
	exit 1
fi

printf '  %-8s %s\n' UNPACK "$folder"
rm -rf "$new"
update_lists
extract "$@"
make_links_relative
echo "$request" >"$new/.unpacked"
rm -rf "$folder"
mv "$new" "$folder"
