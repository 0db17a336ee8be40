# shellcheck shell=bash
_noflip() {
  local words
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == " " ]] && words+=("")
  mapfile -t COMPREPLY < <(noflip completion bash -- "${words[@]:1}" 2>/dev/null)
  if [[ ${COMPREPLY[0]} == :files ]]; then
    COMPREPLY=()
    compopt -o default 2>/dev/null
  fi
}
complete -F _noflip noflip
