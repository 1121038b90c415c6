#!/usr/bin/env bash
# Measures hubsync against its targets and against vdirsyncer, and prints the table.
#
#     benches/run.sh [--percent N] [core] [folders] [dav] [far] [shapes] [triggers] [disk] [trips] [tables] [ldap] [growth]
#
# Without a part it runs them all. `--percent 10` makes the work a tenth of its size. It exits with 1 if a
# target is missed, and with 2 if a result is wrong. It needs Linux; docs/performance.md has the method.
set -euo pipefail

CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."

readonly -a arguments=("$@")
[[ ${1:-} != --percent ]] || shift "$(($# > 1 ? 2 : 1))"
readonly parts=" $* "

# Whether any of these parts is to run.
wants() {
    local part
    for part; do
        [[ $parts != '  ' && $parts != *" $part "* ]] || return 0
    done
    return 1
}

# Installs the Debian package $1, unless its program of that name is there.
install() {
    local -a as_root=(env DEBIAN_FRONTEND=noninteractive)
    ((EUID == 0)) || as_root=(sudo -n "${as_root[@]}")
    type -P "$1" >/dev/null || { "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq "$1"; } >&2
}

stop_servers() {
    if declare -F stop_dav >/dev/null; then stop_dav; fi
    if declare -F stop_ldap >/dev/null; then stop_ldap; fi
    if declare -F stop_postgres >/dev/null; then stop_postgres; fi
}

readonly -a bench=(cargo bench --locked --features cli --bench compare)
"${bench[@]}" --no-run

trap stop_servers EXIT
if wants folders dav far shapes disk tables ldap; then install time; fi
if wants growth; then install valgrind; fi
if wants folders dav far; then
    # shellcheck source=/dev/null
    source tests/dav.sh
fi
if wants far; then
    start_dav_server radicale HUBSYNC_RADICALE_2
    start_dav_server radicale HUBSYNC_RADICALE_3
fi
if wants ldap; then
    # shellcheck source=/dev/null
    source tests/ldap.sh
fi
if wants tables triggers; then
    # shellcheck source=/dev/null
    source tests/postgres.sh
fi

"${bench[@]}" --quiet -- "${arguments[@]}"
