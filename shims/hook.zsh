# zsh restores $? for each hook, and a hook that fails would stop those after it.
_cudaup_hook() {
    _cudaup_refresh || :
}

autoload -Uz add-zsh-hook
add-zsh-hook chpwd _cudaup_hook
add-zsh-hook precmd _cudaup_hook

_cudaup_refresh --fresh || :
