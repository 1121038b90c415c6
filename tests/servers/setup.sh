# shellcheck shell=bash
# What the scripts that start servers have in common.

install_packages() {
    local -a as_root=(env DEBIAN_FRONTEND=noninteractive)
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) != "$#" ]] || return 0
    ((EUID == 0)) || as_root=(sudo -n "${as_root[@]}")
    if ! { "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@"; } >&2; then
        echo "packages are missing and could not be installed; run: sudo apt-get install $*" >&2
        return 1
    fi
}

# Every user of the machine can reach loopback. The first letters are for Active Directory's rules.
random_password() {
    echo "Aa-$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"
}

# Makes ca.pem in the folder $1, and from it cert.pem and key.pem for 127.0.0.1.
make_certificates() (
    cd "$1" || exit 1
    umask 077
    local -ra request=(openssl req -x509 -newkey rsa:2048 -nodes -days 2)
    "${request[@]}" -subj '/CN=Test authority' -keyout ca-key.pem -out ca.pem 2>/dev/null &&
        "${request[@]}" -subj '/CN=Test server' -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca-key.pem \
            -addext 'subjectAltName=IP:127.0.0.1' -addext 'basicConstraints=CA:FALSE' 2>/dev/null
)

# Waits for up to a minute until a command succeeds. Fails if the process $1 ends first.
wait_until_ready() {
    local -ri pid=$1
    local -i tick
    shift
    for ((tick = 0; tick < 600; tick++)); do
        sleep 0.1
        kill -0 "$pid" 2>/dev/null || return 1
        if "$@" >/dev/null 2>&1; then return 0; fi
    done
    return 1
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

is_listening() {
    (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}
