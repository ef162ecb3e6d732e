# shellcheck shell=bash
# bash completion for jitprof. It needs nothing from the bash-completion package.

_jitprof() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices='' i
	local views='--focus --ignore --group-by --hide-native --show-native --callers --sort'

	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
		return
	done
	case ${COMP_WORDS[1]} in
	report) choices="--output --format --diff --from --to --label --lines $views
		--list-labels --base-label --compare --value" ;;
	resolve) choices='--tiers --raw-names' ;;
	doctor) choices='--pid' ;;
	dump) choices='--json --follow' ;;
	lookup) ;;
	*)
		choices='--pid --all --cgroup --frequency --duration --output --format --threads
			--tiers --raw-names --lines --symbol --label --enable --no-enable --jitdump
			--only-dumps --no-source-maps --children --service-name-from --wall --off-cpu --async
			--max-depth --max-stack --interval --out-dir --keep --max-size --push
			--push-credentials --metrics-file --help --version '$views
		;;
	esac
	if [[ $before == -f || $before == --format ]]; then
		choices='html svg folded pprof speedscope cpuprofile top annotate'
	elif [[ $before == --sort ]]; then
		choices='self total'
	elif [[ $before == --compare ]]; then
		choices='time rate share'
	elif [[ $before == --value ]]; then
		choices='samples cpu wall alloc_objects alloc_space inuse_objects inuse_space'
	elif [[ $before == --service-name-from ]]; then
		choices='app comm runtime cgroup container_id'
	elif [[ $before == -p || $before == --pid ]]; then
		choices=$(cd /proc && echo [0-9]*)
	elif ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
		choices='record report resolve doctor dump lookup'
	elif [[ $word != -* ]]; then
		return
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _jitprof jitprof
