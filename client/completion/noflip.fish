function __noflip
    set -l typed (commandline -ct)
    set -l found (noflip completion fish -- (commandline -opc)[2..] "$typed" 2>/dev/null)
    if test "$found[1]" = :files
        __fish_complete_path "$typed"
    else
        string join -- \n $found
    end
end
complete -c noflip -f -a '(__noflip)'
