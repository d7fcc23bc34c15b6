complete --keep-order --exclusive --command cudaup --arguments "(_CUDAUP_COMPLETE=fish cudaup -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
