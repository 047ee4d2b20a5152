# shellcheck shell=bash
# Bash completion for sparsefeat and sparsefeatd. It reads the commands, options and choices from
# --help, so it keeps in step with the programs.

# _sparsefeat_choices HELP OPTION: the list "a, b or c" in the help of an option that takes a word.
_sparsefeat_choices() {
    sed -Ez 's/\n {3,}/ /g; s/ \([^)]*\)//g' <<<"$1" |
        grep -E -- "^  (-., )?$2 (FORM|FORMAT|HOW|LIST|MODE|NAME) " |
        grep -Eo '([a-z-]+, )*[a-z-]+ or [a-z-]+' | sed -E 's/,| or\b//g'
}

_sparsefeat() {
    local command=("${1/#\~/$HOME}") current=$2 previous=$3 words='' help
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $1 == *sparsefeatd ]] || ((COMP_CWORD == 1)) || command+=("${COMP_WORDS[1]}")
    help=$("${command[@]}" --help 2>/dev/null)

    if [[ $current == -* ]]; then
        words=$(sed -En 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
        words=$(_sparsefeat_choices "$help" "$previous")
    elif ((COMP_CWORD == ${#command[@]})); then
        words=$(sed -En '/^Example/q; s/^  ([a-z]+) .*/\1/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _sparsefeat sparsefeat sparsefeatd
