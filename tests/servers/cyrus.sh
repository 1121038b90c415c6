# shellcheck shell=bash
# Cyrus, which Fastmail runs. tests/servers/start.sh says what these functions are given.

cyrus_packages() {
    echo cyrus-imapd cyrus-caldav sasl2-bin libsasl2-modules
}

start_cyrus() {
    local -r dir=$1 http=$2 smtp=$3 bin=/usr/lib/cyrus/bin
    local imap user
    imap=$(free_port)
    mkdir -p "$dir"/{conf/{db,socket,proc,lock},spool,sieve}
    cat >"$dir/imapd.conf" <<END
configdirectory: $dir/conf
defaultpartition: default
partition-default: $dir/spool
sievedir: $dir/sieve
servername: example.test
admins: admin
allowplaintext: yes
sasl_pwcheck_method: auxprop
sasl_auxprop_plugin: sasldb
sasl_sasldb_path: $dir/passwords
sasl_mech_list: PLAIN LOGIN
httpmodules: caldav carddav
caldav_allowscheduling: on
calendar_user_address_set: example.test
smtp_backend: host
smtp_host: 127.0.0.1:$smtp
END
    cat >"$dir/cyrus.conf" <<END
START {
  recover cmd="$bin/ctl_cyrusdb -C $dir/imapd.conf -r"
}
SERVICES {
  http cmd="$bin/httpd -C $dir/imapd.conf" listen="127.0.0.1:$http" proto="tcp4"
  imap cmd="$bin/imapd -C $dir/imapd.conf" listen="127.0.0.1:$imap" proto="tcp4"
}
END
    for user in admin "${server_users[@]:?}"; do
        /usr/sbin/saslpasswd2 -p -c -f "$dir/passwords" -u example.test "$user" <<<"$HUBSYNC_DAV_PASSWORD"
    done
    as_root chown -R cyrus "$dir"
    as_root "$bin/master" -C "$dir/imapd.conf" -M "$dir/cyrus.conf" -p "$dir.pid" -d
    wait_until_ready $$ is_listening "$imap"
    # A user has no calendars until they have a mailbox.
    {
        printf 'a LOGIN admin %s\r\n' "$HUBSYNC_DAV_PASSWORD"
        printf 'a CREATE user/%s\r\n' "${server_users[@]}"
        printf 'a LOGOUT\r\n'
        cat <&3 >"$dir.log"
    } 3<>"/dev/tcp/127.0.0.1/$imap" >&3
    export HUBSYNC_CYRUS=http://127.0.0.1:$http
}
