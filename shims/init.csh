# Written by `cudaup setup`, and read by csh and tcsh.
if ( "`uname -m`" != @OTHER_PROCESSOR@ ) then
    @STORE@
    # ccache would take the shim for one compiler, whichever toolkit it runs.
    if ( ! $?CCACHE_COMPILERCHECK ) setenv CCACHE_COMPILERCHECK @CCACHE_CHECK@
    set _cudaup_folder = @BIN@
    if ( :${PATH:q}: !~ *:${_cudaup_folder:q}:* ) setenv PATH ${_cudaup_folder:q}:${PATH:q}
    set _cudaup_folder = @SHIMS@
    if ( :${PATH:q}: !~ *:${_cudaup_folder:q}:* ) setenv PATH ${_cudaup_folder:q}:${PATH:q}
    unset _cudaup_folder

    if ( $?prompt && -x @CUDAUP@ ) then
        set _cudaup_executable = @CUDAUP@
        alias _cudaup_call '$_cudaup_executable:q'
        eval "`_cudaup_call hook tcsh`"
        if ( $?tcsh ) eval "`_cudaup_call completions tcsh`"
    endif
endif
