# Makes bash run the script in $1 as `sh -e` would, and also fail if a program inside a pipe does.
#
# `pipefail` would not do. In `sort | head`, SIGPIPE ends `sort` once `head` has read enough. That
# is no failure, but `pipefail` would stop the script, or send an `if` or a `||` down the wrong
# branch. So the statuses of each pipe are checked before the next command instead.
_termflow_check() {
    (($# > 1)) && [[ $- == *e* && ! -o pipefail ]] || return 0
    # The pipe as a whole has failed, and the script's own `||` deals with that.
    [[ $_termflow_line =~ $_termflow_handles && ${!#} != 0 ]] && return 0
    local status
    for status in "${@:1:$#-1}"; do
        if ((status != 0 && status != 128 + 13)); then
            echo "a program in a pipe ended with status $status; if it may, write { PROGRAM || true; } | ..." >&"$_termflow_log"
            trap - DEBUG EXIT
            # The status of a subshell, as in `for x in $(a | b)`, would go unseen.
            ((BASHPID == $$)) || kill -s USR1 $$
            exit "$status"
        fi
    done
}

_termflow_before() {
    _termflow_check "${@:2}"
    _termflow_line=${_termflow_lines[$1 - 1]-}
    # Only a line that ends in `|| true` gets `pipefail`, which then lets any of its programs fail.
    [[ $_termflow_lent ]] && set +o pipefail
    _termflow_lent=
    if [[ ! -o pipefail && $_termflow_line =~ $_termflow_ignores && $_termflow_line != *'&&'* ]]; then
        set -o pipefail
        _termflow_lent=yes
    fi
    # A subshell or a function that ends with a pipe has no next command, so a trap gives it one.
    if ((BASHPID != _termflow_shell)); then
        _termflow_shell=$BASHPID
        trap : EXIT
    fi
}

_termflow_script=$1$'\n\nexit' _termflow_shell=$$ _termflow_line= _termflow_lent=
_termflow_handles='\|\|[^|]*$'
_termflow_ignores='\|\|[[:space:]]*(true|:)[[:space:]]*([;)}#][^|]*)?$'
mapfile -t _termflow_lines <<< "$_termflow_script"
exec {_termflow_log}>&2
set --
# Where bash is not `sh`, these make it expand braces and backslashes as dash does.
[[ /bin/sh -ef $BASH ]] || { set +B; shopt -s xpg_echo; }
shopt -s inherit_errexit
set -eT
trap 'exit 1' USR1
trap : RETURN
# The redirection keeps the check out of what `set -x` prints.
trap '{ _termflow_before "$LINENO" "${PIPESTATUS[@]}"; } 2> /dev/null' DEBUG
