# shellcheck shell=bash disable=SC2154
# Follows shim.sh, and has `bun test` write a JUnit report. bun.rs says what this leaves behind.

# A package script needs this file again, but a version manager that looks Bun up must not find it.
[[ ${GIT_SDD_BUN_SHIM-} != "$$" ]] || sdd_pass_on "$@"

sdd_wanted=
[[ ${1-} == test && -z ${GIT_SDD_INSIDE_TEST_RUN-} ]] && sdd_wanted=1
sdd_arguments=()
sdd_own_report=
sdd_previous=
for sdd_argument in "${@:2}"; do
    case $sdd_previous=$sdd_argument in
    *=-h | *=--help | *=--watch | *=--cwd* | *=--reporter-junit-suites* | --reporter=dots) sdd_wanted= ;;
    *=--reporter=dots) sdd_argument=--dots ;;
    *--reporter-outfile=*) sdd_own_report=${sdd_argument#--reporter-outfile=} ;;
    esac
    sdd_arguments+=("$sdd_argument")
    sdd_previous=${sdd_argument%%=*}
    [[ $sdd_argument != *=* ]] || sdd_previous=
done
# Our option would replace a report that is asked for elsewhere.
[[ ${BUN_OPTIONS-} != *--reporter* ]] || sdd_wanted=
[[ ! -f bunfig.toml || $(<bunfig.toml) != *junit* ]] || sdd_wanted=
sdd_run=$sdd_dir/${EPOCHREALTIME-}-$$.run
if [[ ! $sdd_wanted ]] || ! mkdir "$sdd_run" 2>/dev/null; then
    GIT_SDD_BUN_SHIM=$$ exec "$sdd_real" "$@"
fi

pwd -P >"$sdd_run/dir"
sdd_report=$sdd_run/report.xml
[[ $sdd_own_report ]] ||
    sdd_arguments=(--reporter=junit "--reporter-outfile=$sdd_report" "${sdd_arguments[@]}")
export GIT_SDD_INSIDE_TEST_RUN=1
PATH=$sdd_rest
"$sdd_real" test "${sdd_arguments[@]}"
sdd_status=$?
exec >/dev/null 2>&1 </dev/null

[[ $sdd_own_report && ! $sdd_run/dir -nt $sdd_own_report ]] && cp -- "$sdd_own_report" "$sdd_report"
if ((sdd_status != 0)); then
    [[ " $*" != *" --bail"* ]] || : >"$sdd_run/bailed"
    # A file that does not parse shows as a suite without tests. The bundler tells the error.
    sdd_count=0
    while IFS= read -r sdd_file; do
        ((sdd_count += 1))
        sdd_error=$("$sdd_real" build --target=bun --packages=external "./$sdd_file" 2>&1 >/dev/null) ||
            printf '%s\n%s' "$sdd_file" "$sdd_error" >"$sdd_run/$sdd_count.broken"
    done < <(sed -n 's/^  <testsuite .* file="\([^"&]*\)" tests="0".*/\1/p' "$sdd_report")
fi
exit "$sdd_status"
