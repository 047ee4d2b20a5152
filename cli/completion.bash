# shellcheck shell=bash
# Bash completion for sparsefeat and sparsefeatd. With SPARSEFEAT_COMPLETE set, each prints words
# from its own tables and exits: for "-" its options, for "--NAME" that option's values, and for an
# empty value the words that may come first.

_sparsefeat() {
    local command=("${1/#\~/$HOME}") current=$2 previous=$3 request words
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $1 == *sparsefeatd ]] || ((COMP_CWORD == 1)) || command+=("${COMP_WORDS[1]}")

    COMPREPLY=()
    if [[ $current == -* ]]; then
        request=-
    elif [[ $previous == --?* ]]; then
        request=$previous
    elif ((COMP_CWORD == ${#command[@]})); then
        request=
    else
        return
    fi
    words=$(SPARSEFEAT_COMPLETE=$request "${command[@]}" 2>/dev/null)
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _sparsefeat sparsefeat sparsefeatd
