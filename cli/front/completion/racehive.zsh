# Completes commands and options from `racehive --help`, so it always matches the installed version.
_racehive() {
  local -a topic choices
  (( ${words[(i)--]} < CURRENT )) && { _files; return }
  topic=(${(M)${words[2,CURRENT-1][1,2]}:#[a-z][a-z]*})
  if [[ $PREFIX == -* ]]; then
    choices=($($words[1] $topic --help 2>/dev/null | grep -E '^ +-' | grep -oE -- '--[a-z][a-z-]*'))
  elif (( $#topic == CURRENT - 2 )); then
    choices=($($words[1] $topic --help 2>/dev/null | sed -nE 's/^  ([a-z][a-z-]*)  .*/\1/p'))
  fi
  compadd -a choices || _files
}
compdef _racehive racehive
