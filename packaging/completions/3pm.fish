# Completion of 3pm for fish. Neither the line nor an app's name is ever expanded.

function __3pm_complete
    set -l words (commandline -opc)
    set -l token (commandline -ct)
    set -l typed (string unescape -- $token)
    set -l answers (command 3pm __complete $words[2..] "$typed" 2>/dev/null)
    string join \n -- $answers[..-2]
    if test "$answers[-1]" = :0 # files fit too
        __fish_complete_path "$typed" ''
    end
end

complete -c 3pm -f -a '(__3pm_complete)'
