# shellcheck shell=bash
# Throw-away Cyrus, SOGo and DAViCal servers from Debian's packages, which need root or sudo. Source this from bash:
#
#     source tests/servers/start.sh
#     trap stop_servers EXIT
#     start_servers cyrus sogo davical
#
# Each listens on loopback, and its URL is exported as HUBSYNC_CYRUS, HUBSYNC_SOGO or HUBSYNC_DAVICAL. Their users
# have the password HUBSYNC_DAV_PASSWORD, and their mail is only noted in the file HUBSYNC_MAIL.
#
# A server's own file has NAME_packages, and start_NAME, which is given a folder, its port and that of the mail sink.

declare -g servers_root servers_dir=''
# shellcheck disable=SC2034 # Each server's file reads it.
declare -ga server_users=(user ada bob carol)
servers_root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=/dev/null
source "$servers_root/setup.sh"

stop_servers() {
    local file
    [[ -n $servers_dir ]] || return 0
    for file in "$servers_dir"/*.pid "$servers_dir"/*/*.pid; do
        [[ ! -e $file ]] || as_root kill "$(as_root cat "$file")" || true
    done
    if declare -F stop_postgres >/dev/null; then stop_postgres; fi
    sleep 1
    as_root rm -rf -- "$servers_dir"
    servers_dir=''
}

start_servers() {
    local name smtp port
    local -a packages
    # Not under TMPDIR, which the servers' own users may be unable to reach.
    servers_dir=$(mktemp -d /tmp/hubsync-servers.XXXXXX)
    chmod a+x "$servers_dir"
    export HUBSYNC_DAV_PASSWORD HUBSYNC_MAIL=$servers_dir/mail
    HUBSYNC_DAV_PASSWORD=$(random_password)
    smtp=$(free_port)
    : >"$HUBSYNC_MAIL"
    python3 "$servers_root/mail_sink.py" "$smtp" "$HUBSYNC_MAIL" </dev/null &
    echo $! >"$servers_dir/mail.pid"
    for name in "$@"; do
        # shellcheck source=/dev/null
        source "$servers_root/$name.sh"
        read -ra packages < <("${name}_packages")
        install_packages "${packages[@]}"
        if [[ ${packages[*]} == *postgresql* ]] && ! declare -F stop_postgres >/dev/null; then
            # shellcheck source=/dev/null
            source "$servers_root/../postgres.sh"
        fi
        mkdir "$servers_dir/$name"
        port=$(free_port)
        "start_$name" "$servers_dir/$name" "$port" "$smtp"
        if ! wait_until_ready $$ is_listening "$port"; then
            tail "$servers_dir/$name.log" >&2
            echo "$name did not start" >&2
            return 1
        fi
    done
}
