# shellcheck shell=bash
# Completion for rankpipe's tools. All that it knows of one, it reads from its --help when asked.

# Fills the caller's `takes`, from each option to its argument, and `operands`.
_rankpipe_read_help() {
	local line usage='^usage: [^ ]+ \[OPTION\.\.\.\] (\[--\] )?(.*)'
	local option='^  ((-.), |    )(--[a-z0-9-]+)( ([^ ]+)|(\[=[^ ]+))?'

	while IFS= read -r line && [ "$line" != example: ]; do
		if [[ $line =~ $usage ]]; then
			operands=${BASH_REMATCH[2]}
		elif [[ $line =~ $option ]]; then
			takes[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}${BASH_REMATCH[6]}
			[ -z "${BASH_REMATCH[2]}" ] || takes[${BASH_REMATCH[2]}]=${BASH_REMATCH[5]}
		fi
	done < <("${1/#\~\//$HOME/}" --help 2>/dev/null </dev/null)
}

# compgen names a command once for each directory of the PATH that has it.
_rankpipe_offer() {
	local -A seen=()
	local match

	COMPREPLY=()
	while IFS= read -r match; do
		[ -n "${seen[$match]-}" ] || COMPREPLY+=("$match")
		seen[$match]=yes
	done < <(compgen "$@" -- "$current")
}

# Offers what fits a word of --help, like FILE or id|time. For a number or a time that is nothing.
_rankpipe_value() {
	local what=${1//[][=.]/} pids

	case $what in
	*'|'*) _rankpipe_offer -W "${what//|/ }" ;;
	DIR) compopt -o dirnames ;;
	FILE | RUN | BASE | PATTERN | ARG) compopt -o default ;;
	CMD | COMMAND | PROGRAM) compopt -o filenames && _rankpipe_offer -c ;;
	PID) pids=(/proc/[0-9]*) && _rankpipe_offer -W "${pids[*]#/proc/}" ;;
	esac
}

# What follows the Nth word is a command of its own, which bash-completion may know.
_rankpipe_command() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif [ "$1" = "$COMP_CWORD" ]; then
		_rankpipe_value COMMAND
	else
		_rankpipe_value ARG
	fi
}

_rankpipe() {
	local -A takes=()
	local current=$2 operands='' wanted='' dashes='' given=0 i word

	COMPREPLY=()
	_rankpipe_read_help "$1"
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		[[ $word != -[!-]?* ]] || word=-${word: -1}
		if [ "$word" = = ]; then # bash makes three words of --by=max
			wanted=${takes[${COMP_WORDS[i - 1]}]:-TEXT}
		elif [ -n "$wanted" ]; then
			wanted=
		elif [[ $word = -- && $operands =~ PROGRAM|COMMAND ]]; then
			_rankpipe_command $((i + 1))
			return
		elif [ "$word" = -- ]; then
			dashes=yes
		elif [[ $word = -?* && -z $dashes ]]; then
			[[ ${takes[$word]-} = '['* ]] || wanted=${takes[$word]-}
		elif [[ $operands = PROGRAM* ]]; then
			_rankpipe_command "$i"
			return
		else
			given=$((given + 1))
		fi
	done

	if [ "${COMP_WORDS[i]-}" = = ]; then
		_rankpipe_value "${takes[${COMP_WORDS[i - 1]}]-}"
	elif [ -n "$wanted" ]; then
		_rankpipe_value "$wanted"
	elif [[ $current = -* && -z $dashes ]]; then
		[ "$current" != - ] || current=--
		_rankpipe_offer -W "${!takes[*]}"
	elif [[ $given != 0 && ${operands%% *} = *'|'* ]]; then
		_rankpipe_value "${operands#* }"
	else
		_rankpipe_value "${operands%% *}"
	fi
}

complete -F _rankpipe @TOOLS@
