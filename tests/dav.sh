# shellcheck shell=bash
# Throw-away Radicale and Xandikos servers for the tests. Source this file from bash:
#
#     source tests/dav.sh
#     trap stop_dav EXIT
#     cargo test --all-features --test dav -- --include-ignored
#
# It installs tests/dav/requirements.txt from PyPI into target/dav-venv, starts both servers on free
# loopback ports, and exports HUBSYNC_RADICALE and HUBSYNC_XANDIKOS (their URLs) and HUBSYNC_VDIRSYNCER
# (the program). It needs Python 3.11 or later, and no privileges. If it cannot, `source` fails.

declare -g dav_root dav_venv dav_dir=''
declare -ga dav_pids=()
dav_root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
dav_venv=$dav_root/target/dav-venv

install_dav() {
    local -r requirements=$dav_root/tests/dav/requirements.txt
    local wanted
    # With its path, because a virtual environment breaks when it is moved.
    wanted=$(echo "$dav_venv" && cat "$requirements") || return 1
    if [[ -x $dav_venv/bin/python && -f $dav_venv/installed && $(<"$dav_venv/installed") == "$wanted" ]]; then
        return 0
    fi
    if ! python3 -m venv --clear "$dav_venv" >&2; then
        echo 'Python cannot make a virtual environment; run: sudo apt-get install python3-venv' >&2
        return 1
    fi
    "$dav_venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" >&2 || return 1
    echo "$wanted" >"$dav_venv/installed"
}

serve_radicale() {
    printf '[storage]\nfilesystem_fsync = False\n' >"$dav_dir/radicale.conf"
    exec "$dav_venv/bin/radicale" --config "$dav_dir/radicale.conf" --server-hosts "127.0.0.1:$1" \
        --auth-type none --storage-filesystem-folder "$dav_dir/radicale-$1" --logging-level warning
}

serve_xandikos() {
    exec "$dav_venv/bin/xandikos" serve --directory "$dav_dir/xandikos" --state-dir "$dav_dir/xandikos-state" \
        --defaults --listen-address 127.0.0.1 --port "$1"
}

# Starts the server $1, waits until it listens, and exports its URL as $2.
start_dav_server() {
    local -r log=$dav_dir/$2.log
    local -i attempt tick port pid
    # Another program may take the port before the server does, which then exits.
    for ((attempt = 0; attempt < 3; attempt++)); do
        port=$("$dav_venv/bin/python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
        "serve_$1" "$port" >"$log" 2>&1 </dev/null &
        pid=$!
        dav_pids+=("$pid")
        for ((tick = 0; tick < 600; tick++)); do
            sleep 0.1
            if ! kill -0 "$pid" 2>/dev/null; then
                unset 'dav_pids[-1]'
                continue 2
            elif (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
                export "$2=http://127.0.0.1:$port"
                return 0
            fi
        done
        break
    done
    tail "$log" >&2
    echo "$1 did not start" >&2
    return 1
}

# Stops the servers and removes their data. It does nothing if there are none.
stop_dav() {
    [[ -n $dav_dir ]] || return 0
    if ((${#dav_pids[@]} > 0)); then
        # They hold nothing worth a clean shutdown, for which Xandikos would wait on idle clients.
        { kill -KILL "${dav_pids[@]}" && wait "${dav_pids[@]}"; } 2>/dev/null || true
    fi
    rm -rf -- "$dav_dir"
    dav_dir='' dav_pids=()
    unset HUBSYNC_RADICALE HUBSYNC_XANDIKOS HUBSYNC_VDIRSYNCER
}

start_dav() {
    install_dav || return 1
    dav_dir=$(mktemp -d -t hubsync-dav.XXXXXX) || return 1
    if start_dav_server radicale HUBSYNC_RADICALE && start_dav_server xandikos HUBSYNC_XANDIKOS; then
        export HUBSYNC_VDIRSYNCER=$dav_venv/bin/vdirsyncer
        return 0
    fi
    stop_dav
    return 1
}

start_dav
