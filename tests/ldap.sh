# shellcheck shell=bash
# A throw-away OpenLDAP server for the tests. Source this file from bash:
#
#     source tests/ldap.sh
#     trap stop_ldap EXIT
#     cargo test --all-features --test ldap -- --include-ignored --skip samba
#
# It installs Debian's slapd and ldap-utils if they are missing, starts the server on two free loopback
# ports, and exports HUBSYNC_LDAP, HUBSYNC_LDAPS, HUBSYNC_LDAP_PASSWORD and HUBSYNC_LDAP_CA. If it
# cannot, `source` fails. tests/ldap/slapd.conf describes what the server holds.

declare -g ldap_root ldap_dir='' ldap_pid=''
ldap_root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)/ldap
# shellcheck source=/dev/null
source "$ldap_root/../servers/setup.sh"

stop_ldap() {
    if [[ -n $ldap_pid ]]; then
        kill "$ldap_pid" 2>/dev/null || true
        wait "$ldap_pid" 2>/dev/null || true
    fi
    [[ -z $ldap_dir ]] || rm -rf -- "$ldap_dir"
    ldap_dir='' ldap_pid=''
    unset HUBSYNC_LDAP HUBSYNC_LDAPS HUBSYNC_LDAP_PASSWORD HUBSYNC_LDAP_CA
}

start_ldap() {
    local password suffix
    local -i attempt port
    install_packages slapd ldap-utils openssl || return 1
    ldap_dir=$(mktemp -d) || return 1
    password=$(random_password)
    make_certificates "$ldap_dir" || return 1
    sed "s|@DIR@|$ldap_dir|" "$ldap_root/slapd.conf" >"$ldap_dir/slapd.conf"
    mkdir "$ldap_dir"/{example,forgetful,bare,large}
    for suffix in example forgetful bare large; do
        printf '%s\n' "dn: dc=$suffix,dc=org" 'objectClass: domain' "dc: $suffix" '' \
            "dn: cn=sync,dc=$suffix,dc=org" 'objectClass: person' 'cn: sync' 'sn: sync' "userPassword: $password" |
            /usr/sbin/slapadd -w -f "$ldap_dir/slapd.conf" -b "dc=$suffix,dc=org" || return 1
    done
    # Binding a port is the only sure test that it is free.
    for ((attempt = 0; attempt < 10; attempt++)); do
        port=$((10000 + RANDOM % 9000))
        export HUBSYNC_LDAP=ldap://127.0.0.1:$port HUBSYNC_LDAPS=ldaps://127.0.0.1:$((port + 1))
        /usr/sbin/slapd -d 0 -f "$ldap_dir/slapd.conf" -h "$HUBSYNC_LDAP $HUBSYNC_LDAPS" >"$ldap_dir/log" 2>&1 </dev/null &
        ldap_pid=$!
        if wait_until_ready "$ldap_pid" test -s "$ldap_dir/pid"; then
            export HUBSYNC_LDAP_PASSWORD=$password HUBSYNC_LDAP_CA=$ldap_dir/ca.pem
            return 0
        fi
    done
    tail "$ldap_dir/log" >&2
    echo 'slapd did not start' >&2
    stop_ldap
    return 1
}

start_ldap
