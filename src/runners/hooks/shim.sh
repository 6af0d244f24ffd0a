# shellcheck shell=bash disable=SC2154
# Begins every shim. shim.rs sets the `sdd_` variables.

# The real program is the next one on PATH, since a wrapper that is earlier has had its turn. If
# this shim was started by a stored path instead, it is the one that was found for the last check.
sdd_entries=$PATH:
sdd_rest='' sdd_is_listed='' sdd_first='' sdd_next=''
while [[ $sdd_entries ]]; do
    sdd_entry=${sdd_entries%%:*}
    sdd_entries=${sdd_entries#*:}
    if [[ $sdd_entry == "$sdd_shims" ]]; then
        sdd_is_listed=1
        continue
    fi
    sdd_rest+=:$sdd_entry
    sdd_file=${sdd_entry:-.}/$sdd_name
    [[ ! $sdd_next && -f $sdd_file && -x $sdd_file ]] || continue
    sdd_first=${sdd_first:-$sdd_file}
    [[ ! $sdd_is_listed || $sdd_file -ef $0 ]] || sdd_next=$sdd_file
done
sdd_real=${sdd_next:-$sdd_real}
sdd_rest=${sdd_rest#:}

# Becomes the real program. A version manager may look it up again, and must not find this file.
sdd_pass_on() {
    PATH=$sdd_rest
    [[ ! $sdd_next || $sdd_next != "$sdd_first" ]] || exec "$sdd_name" "$@"
    exec "$sdd_real" "$@"
}

# The directory for the results is there only while a command is being captured.
[[ -d $sdd_dir ]] || sdd_pass_on "$@"

