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

    set _cudaup_executable = @CUDAUP@
    alias _cudaup_call '$_cudaup_executable:q'
    # A job may have inherited a forward-compatibility package that does not suit this node's driver.
    if ( $?LD_LIBRARY_PATH ) then
        if ( x${LD_LIBRARY_PATH:q} =~ */cuda_compat-* ) eval "`_cudaup_call hook-refresh-driver tcsh`"
    endif

    if ( $?prompt && -x @CUDAUP@ ) then
        eval "`_cudaup_call hook tcsh`"
        if ( $?tcsh ) eval "`_cudaup_call completions tcsh`"
    endif
endif
