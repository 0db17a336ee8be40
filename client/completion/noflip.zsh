#compdef noflip
_noflip() {
  local -a found
  found=(${(f)"$(noflip completion zsh -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $found[1] == :files ]]; then _files; else compadd -a found; fi
}
if [[ $funcstack[1] == _noflip ]]; then _noflip "$@"; else compdef _noflip noflip; fi
