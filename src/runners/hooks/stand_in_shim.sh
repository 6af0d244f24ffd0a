# shellcheck shell=bash disable=SC2154
# Follows shim.sh, and hands the call to stand_in.rs.

[[ -x $sdd_program ]] || sdd_pass_on "$@"
exec "$sdd_program" "$sdd_command" "$sdd_name" "$sdd_real" "$sdd_dir" "$sdd_top" "${sdd_shims%/*}" "$@"
