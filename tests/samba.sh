#!/usr/bin/env bash
# Runs the tests of the LDAP connector against Samba as an Active Directory domain controller.
#
# It needs root, and the ports 389, 636, 3268 and 3269 of 127.0.0.1, which Samba does not let us choose. It
# installs Debian's packages if they are missing. Arguments go to the test program.
set -euo pipefail

CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."
# shellcheck source=/dev/null
source tests/servers/setup.sh

if ((EUID != 0)); then
    echo 'Samba needs root to make a domain; run this with sudo' >&2
    exit 1
elif (: <>/dev/tcp/127.0.0.1/636) 2>/dev/null; then
    echo 'Another server has the port 636; stop it first' >&2
    exit 1
fi
install_packages samba samba-ad-provision samba-dsdb-modules samba-vfs-modules winbind ldap-utils openssl

dir=$(mktemp -d)
pid=''
# shellcheck disable=SC2317 # The trap calls it.
stop_samba() {
    if [[ -n $pid ]]; then
        kill "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    fi
    rm -rf -- "$dir"
}
trap stop_samba EXIT

export HUBSYNC_SAMBA=ldaps://127.0.0.1 HUBSYNC_SAMBA_CA=$dir/ca.pem HUBSYNC_SAMBA_PASSWORD
HUBSYNC_SAMBA_PASSWORD=$(random_password)
make_certificates "$dir"
# It serves LDAP alone, and only on loopback.
settings=(
    'interfaces=127.0.0.1' 'bind interfaces only=yes' 'server services=ldap'
    "pid directory=$dir" "log file=$dir/log" "ncalrpc dir=$dir/ncalrpc"
    "tls keyfile=$dir/key.pem" "tls certfile=$dir/cert.pem" "tls cafile=$dir/ca.pem"
)
if ! {
    samba-tool domain provision --configfile=/dev/null --targetdir="$dir" --realm=CORP.TEST --domain=CORP --host-name=dc1 \
        --host-ip=127.0.0.1 --server-role=dc --dns-backend=NONE --adminpass="$HUBSYNC_SAMBA_PASSWORD" "${settings[@]/#/--option=}" &&
        samba-tool user create ordinary "$HUBSYNC_SAMBA_PASSWORD" --configfile="$dir/etc/smb.conf" --URL="$dir/private/sam.ldb"
} >"$dir/provision.log" 2>&1; then
    tail "$dir/provision.log" >&2
    exit 1
fi
samba --configfile="$dir/etc/smb.conf" --foreground --model=single --no-process-group "${settings[@]/#/--option=}" </dev/null &
pid=$!
if ! wait_until_ready "$pid" env LDAPTLS_CACERT="$HUBSYNC_SAMBA_CA" ldapsearch -x -H "$HUBSYNC_SAMBA" -s base -b ''; then
    tail "$dir/log" >&2
    echo 'Samba did not start' >&2
    exit 1
fi

cargo test --locked --all-features --test ldap -- --include-ignored samba "$@"
