# Written by `cudaup setup`.
@HOME@
for folder in @BIN@ @SHIMS@
    contains -- $folder $PATH; or set -gx PATH $folder $PATH
end

if status is-interactive; and test -x @CUDAUP@
    @CUDAUP@ hook fish | source
end
