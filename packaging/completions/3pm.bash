# Completion of 3pm for bash. Neither the line nor an app's name is ever expanded.

_3pm() {
	local line=${COMP_LINE:0:COMP_POINT} tail=$2 quote='' words answers word
	line=${line%"$tail"}
	[[ $line == *[\'\"] ]] && quote=${line: -1} line=${line%?}
	# read takes off backslashes. The dot holds the place of an empty word.
	[[ $quote ]] || IFS= read tail <<<"$tail"
	IFS=$' \t' read -a words <<<"$line."
	# Readline replaces only what follows a character such as the colon.
	local head=${words[-1]%.}
	words[-1]=$head$tail

	mapfile -t answers < <(command 3pm __completeNoDesc "${words[@]:1}" 2>/dev/null)
	COMPREPLY=()
	((${#answers[@]})) || return
	local directive=${answers[-1]}
	unset 'answers[-1]'
	if [[ $directive == :0 ]]; then # files fit too
		((${#answers[@]})) || { compopt -o default && return; }
		mapfile -t -O "${#answers[@]}" answers < <(compgen -f -- "$head$tail")
	fi
	for word in "${answers[@]}"; do
		word=${word#"$head"}
		case $quote$word in
		\'*\'* | \"*[\"\$\`\\!]*) continue ;; # the open quote cannot hold it
		esac
		[[ $quote ]] || printf -v word %q "$word"
		COMPREPLY+=("$word")
	done
}

complete -F _3pm 3pm
