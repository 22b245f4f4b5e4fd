# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Bash completion for nnsnoop. Commands and options are read from its --help.

_nnsnoop_offer() {
	local word

	for word; do
		[[ $word != "$current"* ]] || COMPREPLY+=("$word")
	done
}

# Prints "OPTION [PLACEHOLDER]" for each spelling of each option.
_nnsnoop_options() {
	local line pattern='^ {2,6}((-[[:alpha:]]), )?(--[a-z-]+)( [^ ]+)?'

	while IFS= read -r line; do
		[[ $line =~ $pattern ]] || continue
		echo "${BASH_REMATCH[3]}${BASH_REMATCH[4]}"
		[[ -z ${BASH_REMATCH[2]} ]] || echo "${BASH_REMATCH[2]}${BASH_REMATCH[4]}"
	done < <("$program" "$command" --help 2>/dev/null)
}

_nnsnoop_files() {
	compopt -o default 2>/dev/null
}

# shellcheck disable=SC2046 # the lists are meant to split into words
_nnsnoop_value() {
	local option=$1 placeholder=$2 head

	case $option in
	--by) _nnsnoop_offer layer operator backend thread role block ;;
	--clock) _nnsnoop_offer monotonic raw ;;
	--format | -f) _nnsnoop_offer chrome dot folded ;;
	--level) _nnsnoop_offer layer inference ;;
	--sort) _nnsnoop_offer time rate p50 p99 pid ;;
	--user) _nnsnoop_offer $(compgen -u) ;;
	--comm) mapfile -t COMPREPLY < <(cat /proc/[0-9]*/comm 2>/dev/null |
		awk -v start="$current" 'substr($0, 1, length(start)) == start && /^[[:alnum:]_.-]+$/') ;;
	--pid | -p)
		# A capture's pids are not those of this machine.
		[[ $command == @(record|top|bridge) ]] || return
		head=${current%"${current##*,}"}
		_nnsnoop_offer $(cd /proc && compgen -P "${head//[^0-9,]/}" -G '[0-9]*')
		;;
	*) [[ $placeholder != @(FILE|PATH)* ]] || _nnsnoop_files ;;
	esac
}

# What follows "--" is another command, which bash-completion can take over if it is loaded.
_nnsnoop_launched() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif ((COMP_CWORD == $1)); then
		mapfile -t COMPREPLY < <(compgen -c -- "$current")
	else
		_nnsnoop_files
	fi
}

# shellcheck disable=SC2046
_nnsnoop() {
	local program=${1/#\~\//$HOME/} command=${COMP_WORDS[1]} current=${COMP_WORDS[COMP_CWORD]}
	local previous=${COMP_WORDS[COMP_CWORD - 1]} option placeholder i
	local -a options=()

	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_nnsnoop_offer --help --version \
			$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\)  .*/\1/p')
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- && $command == @(record|top|bridge) ]]; then
			_nnsnoop_launched $((i + 1))
			return
		fi
	done

	# Bash splits --option=value into three words.
	if [[ $current == = ]]; then
		current=
	elif [[ $previous == = ]]; then
		previous=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	while read -r option placeholder; do
		if [[ $option == "$previous" && $placeholder ]]; then
			_nnsnoop_value "$option" "$placeholder"
			return
		fi
		[[ $option == @(-h|--help) ]] || options+=("$option")
	done < <(_nnsnoop_options)

	if [[ $current == -* ]]; then
		_nnsnoop_offer "${options[@]}" -h --help
	elif [[ $command == selftest ]]; then
		_nnsnoop_offer $("$program" selftest --list 2>/dev/null | cut -d' ' -f1)
	else
		_nnsnoop_files
	fi
}

complete -F _nnsnoop nnsnoop
