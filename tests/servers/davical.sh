# shellcheck shell=bash
# DAViCal. tests/servers/start.sh says what these functions are given.

davical_packages() {
    echo davical php-cli php-pgsql postgresql
}

start_davical() {
    local -r dir=$1 http=$2 login=${HUBSYNC_POSTGRES#*://}
    local -r password=${login%%@*} address=${login#*@}
    local -r port=${address%/*}
    # Debian's configuration names a database and a role, and leaves the rest to these.
    local -rx PGHOST=127.0.0.1 PGPORT=${port#*:} PGUSER=${password%%:*} PGPASSWORD=${password#*:}
    psql --quiet "$HUBSYNC_POSTGRES" --set "password=$PGPASSWORD" <<'END'
CREATE ROLE davical_dba LOGIN PASSWORD :'password';
CREATE ROLE davical_app LOGIN PASSWORD :'password';
END
    PGDATABASE=postgres /usr/share/davical/dba/create-database.sh davical "$HUBSYNC_DAV_PASSWORD" >"$dir.log" 2>&1
    # Each user lets the others see when they are busy, and deliver invitations and replies.
    psql --quiet davical --set "users=${server_users[*]:?}" --set "password=**$HUBSYNC_DAV_PASSWORD" <<'END'
WITH added AS (
    INSERT INTO usr (username, fullname, email, password)
    SELECT name, name, name || '@example.test', :'password' FROM string_to_table(:'users', ' ') AS name
    RETURNING user_no, username
)
INSERT INTO principal (type_id, user_no, displayname, default_privileges)
SELECT 1, user_no, username, '000000001111111000000000' FROM added
END
    # It sends no mail as it is set up here, and is given no program that could.
    PHP_CLI_SERVER_WORKERS=1 php -d opcache.enable_cli=1 -d sendmail_path=/bin/false \
        -S "127.0.0.1:$http" -t /usr/share/davical/htdocs >>"$dir.log" 2>&1 </dev/null &
    echo $! >"$dir.pid"
    export HUBSYNC_DAVICAL=http://127.0.0.1:$http
}
