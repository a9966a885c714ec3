#compdef 3pm
# Completion of 3pm for zsh. Neither the line nor an app's name is ever expanded.

_3pm() {
	local -a answers
	answers=("${(@f)$(command 3pm __completeNoDesc "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
	local missed=1
	compadd -- "${(@)answers[1,-2]}" && missed=0
	[[ $answers[-1] == :0 ]] && _files && missed=0 # files fit too
	return missed
}

if [[ $funcstack[1] == _3pm ]]; then
	_3pm "$@"
else
	compdef _3pm 3pm
fi
