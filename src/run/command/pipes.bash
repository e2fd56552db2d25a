# Makes bash run the script in $1 as `sh -e` would, and also fail if a program inside a pipe does.
#
# `pipefail` alone would not do. In `sort | head`, SIGPIPE ends `sort` once `head` has read enough.
# That is no failure, but `pipefail` would stop the script, or send an `if` down the wrong branch.
# So the statuses of each pipe are checked before the next command instead. Only the lines whose
# numbers are in $2 get `pipefail`: they end in `|| ...`, and so handle a failure themselves.

_termflow_check() {
    (($# > 1)) && [[ $- == *e* && ! -o pipefail ]] || return 0
    local status
    for status in "${@:1:$#-1}"; do
        if ((status != 0 && status != 128 + 13)); then
            echo "a program in a pipe ended with status $status; if it may, write { PROGRAM || true; } | ..." >&2
            trap - DEBUG EXIT
            # The status of a subshell, as in `for x in $(a | b)`, would go unseen.
            ((BASHPID == $$)) || kill -s USR1 $$
            exit "$status"
        fi
    done
}

_termflow_before() {
    _termflow_check "${@:2}"
    if [[ $_termflow_handled == *" $1 "* ]]; then set -o pipefail; else set +o pipefail; fi
    # A subshell that ends with a pipe has no next command.
    if ((BASHPID != _termflow_shell)); then
        _termflow_shell=$BASHPID
        trap '_termflow_check "${PIPESTATUS[@]}"' EXIT
    fi
}

_termflow_script=$1$'\n\nexit' _termflow_handled=" $2 " _termflow_shell=$$
set --
# Where bash is not `sh`, these make it expand braces and backslashes as dash does.
[[ /bin/sh -ef $BASH ]] || { set +B; shopt -s xpg_echo; }
shopt -s inherit_errexit
set -eT
trap 'exit 1' USR1
trap '_termflow_check "${PIPESTATUS[@]}"' RETURN
trap '_termflow_before "$LINENO" "${PIPESTATUS[@]}"' DEBUG
