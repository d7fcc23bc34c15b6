# cudaup's hook for fish.

set -g _cudaup_executable @CUDAUP@

function _cudaup_refresh
    if test -x $_cudaup_executable
        set -l arguments "$argv[1]"
        set -q LD_LIBRARY_PATH; and set -a arguments "$LD_LIBRARY_PATH"
        LD_LIBRARY_PATH= $_cudaup_executable hook-refresh fish $arguments | source
    end
    return 0
end

function _cudaup_hook --on-event fish_prompt --on-variable PWD
    _cudaup_refresh
end

# Lets `cudaup shell` change this shell, and `cudaup use` take effect within the same command line.
function cudaup
    set -lx _CUDAUP_HOOKED fish
    if test "$argv[1]" = shell
        set -l output ($_cudaup_executable $argv)
        or return
        if string match -qr '^set (-gx|-e -g) CUDAUP_VERSION' -- $output[1]
            eval $output[1]
        else
            printf '%s\n' $output
        end
    else
        $_cudaup_executable $argv
    end
    set -l result $status
    _cudaup_refresh
    return $result
end

_cudaup_refresh --fresh
