# Written by `cudaup setup`.
if test (uname -m) != @OTHER_PROCESSOR@
    @STORE@
    # ccache would take the shim for one compiler, whichever toolkit it runs.
    test -n "$CCACHE_COMPILERCHECK"; or set -gx CCACHE_COMPILERCHECK @CCACHE_CHECK@
    for folder in @BIN@ @SHIMS@
        contains -- $folder $PATH; or set -gx PATH $folder $PATH
    end

    # A job may have inherited a forward-compatibility package that does not suit this node's driver.
    if string match -q -- '*/cuda_compat-*' $LD_LIBRARY_PATH
        @CUDAUP@ hook-refresh-driver fish | source
    end

    if status is-interactive; and test -x @CUDAUP@
        @CUDAUP@ hook fish | source
        @CUDAUP@ completions fish | source
    end
end
