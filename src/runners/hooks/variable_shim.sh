# shellcheck shell=bash disable=SC2154
# Follows shim.sh. It puts the hook back into a variable that the command has replaced, as
# `PYTHONPATH=src pytest` does.

sdd_value=${!sdd_variable-}
if [[ " $* $sdd_value " == *\ --@(experimental-|)permission\ * ]]; then
    # Node's permission model would refuse to read the hook, and end the program.
    export "$sdd_variable=${sdd_value/"$sdd_hook"/}"
elif [[ -z ${GIT_SDD_INSIDE_TEST_RUN-} && $sdd_value != *"$sdd_hook"* ]]; then
    export "$sdd_variable=$sdd_hook${sdd_value:+$sdd_separator$sdd_value}"
fi
sdd_pass_on "$@"
