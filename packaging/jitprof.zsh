#compdef jitprof

local -a output names
output=(
	'*'{-o,--output}'[write here]:file:_files'
	'(-f --format)'{-f,--format}'[output format]:format:(html svg folded pprof speedscope cpuprofile top annotate)'
	'--lines[keep source lines apart]'
	'*--focus[only stacks with a matching frame]:regular expression:'
	'*--ignore[only stacks without a matching frame]:regular expression:'
	'*--group-by[a root frame for each value of a label]:label:'
	'--hide-native[charge native code to the language]'
	'--show-native[list native functions too]'
	'--callers[print callers and callees]:regular expression:'
	'--sort[the order of the table]:order:(self total)'
	'*--label[a label]:KEY=VALUE:'
)
names=('--tiers[keep tiers apart]' '--raw-names[show names as the runtime wrote them]')

if (( CURRENT == 2 )) && [[ $PREFIX != -* ]]; then
	compadd record report resolve doctor dump lookup
	return
fi

local subcommand=record
if [[ $words[2] != -* ]]; then
	subcommand=$words[2]
	shift words
	(( CURRENT-- ))
fi

case $subcommand in
report)
	_arguments $output '*--diff[compare with this profile]:base:_files' \
		'*--base-label[a label of the base]:KEY=VALUE:' '--list-labels[print the labels]' \
		'--compare[what to compare]:measure:(time rate share)' \
		'--value[the value or event to take]:type:(samples cpu wall alloc_objects alloc_space inuse_objects inuse_space)' \
		'--from[earliest time]:time:' '--to[latest time]:time:' '*:input:_files' ;;
resolve) _arguments $names '*:dump or map:_files' ;;
doctor) _arguments '(-p --pid)'{-p,--pid}'[check this process too]:pid:_pids' ;;
dump) _arguments '--json[one JSON object a line]' '--follow[go on as it grows]' ':dump:_files' ;;
lookup) _arguments ':dump or map:_files' ':address:' '::time:' ;;
record)
	_arguments -S $output $names \
		'*'{-p,--pid}'[attach to these processes]:pid:_pids' \
		'--children[with the descendants that they have already]' \
		'--service-name-from[name services from this label]:label:(app comm runtime cgroup container_id)' \
		'(-a --all)'{-a,--all}'[every process]' \
		'--cgroup[a cgroup v2 subtree]:cgroup:_directories' \
		'(-F --frequency)'{-F,--frequency}'[samples a second]:Hz:' \
		'(-d --duration)'{-d,--duration}'[stop after this long]:seconds:' \
		'(--off-cpu)--wall[sample running and waiting threads]' \
		'(--wall)--off-cpu[sample waiting threads]' \
		'--async[sample asynchronous tasks, running or suspended]' \
		'--threads[keep threads apart]' \
		'--symbol[functions to annotate]:regular expression:' \
		'--enable[ask runtimes to describe their code]' \
		'--no-enable[ask no runtime]' \
		'--only-dumps[read no memory for names]' \
		'--no-source-maps[show JavaScript as it runs]' \
		'--jitdump[read this dump too]:dump:_files' \
		'--max-depth[frames to keep]:frames:' \
		'--max-stack[stack bytes to copy]:size:' \
		'--interval[cut windows of this length]:seconds:' \
		'--out-dir[store windows here]:directory:_directories' \
		'--keep[delete older windows]:span:' \
		'--max-size[bound the directory]:size:' \
		'--push[send windows to Pyroscope]:URL:_urls' \
		'--push-credentials[read credentials from here]:file:_files' \
		'--metrics-file[write Prometheus metrics here]:file:_files' \
		'--help[print help]' '--version[print the version]' \
		'*::command:_normal' ;;
esac
