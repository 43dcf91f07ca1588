# Completes commands and options from `racehive --help`, so it always matches the installed version.
_racehive() {
  local word=${COMP_WORDS[COMP_CWORD]} topic=() i help
  COMPREPLY=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} != -- ]] || return 0
    if [[ $i -le 2 && ${COMP_WORDS[i]} =~ ^[a-z-]+$ && ${COMP_WORDS[i]} != -* ]]; then
      topic+=("${COMP_WORDS[i]}")
    fi
  done
  help=$("${COMP_WORDS[0]}" "${topic[@]}" --help 2>/dev/null)
  if [[ $word == -* ]]; then
    help=$(grep -E '^ +-' <<<"$help" | grep -oE -- '--[a-z][a-z-]*')
  elif [[ ${#topic[@]} == $((COMP_CWORD - 1)) ]]; then
    help=$(sed -nE 's/^  ([a-z][a-z-]*)  .*/\1/p' <<<"$help")
  else
    return 0
  fi
  # shellcheck disable=SC2207 # zsh has no mapfile.
  COMPREPLY=($(compgen -W "$help" -- "$word"))
}
complete -o default -F _racehive racehive
