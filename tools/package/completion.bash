# shellcheck shell=bash
# Bash completion. The options come from --help, so they cannot fall behind.

_pybpftrace_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$cur")
}

_pybpftrace() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split index command=
	_init_completion -s || return

	for ((index = 1; index < COMP_CWORD; index++)); do
		if [[ ${COMP_WORDS[index]} == -- ]]; then
			_command_offset $((index + 1))
			return
		fi
	done
	case ${words[1]} in top | report | diff | doctor) ((cword > 1)) && command=${words[1]} ;; esac

	case $prev in
	-p | --pid) _pybpftrace_offer -W "$(pgrep 'python|uwsgi|gunicorn|celery|pt_main_thread')" ;;
	-o | --output) _filedir ;;
	--cgroup) cur=${cur:-/sys/fs/cgroup/} && _filedir -d ;;
	--mode) _pybpftrace_offer -W 'exact sample' ;;
	--format) _pybpftrace_offer -W 'text json html capture folded pstats pprof chrome speedscope xspace prometheus' ;;
	*)
		local help
		help=$("${words[0]}" ${command:+"$command"} --help 2>/dev/null)
		if [[ $prev == -d || $help == *" $prev="* ]]; then
			return
		elif [[ $cur != -* && $command == @(report|diff) ]]; then
			_filedir pbt
		elif [[ $cur != -* ]] && ((cword == 1)); then
			_pybpftrace_offer -W 'top report diff doctor licenses'
		else
			_pybpftrace_offer -W "$(sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$help")"
		fi
		;;
	esac
}

complete -F _pybpftrace pybpftrace
