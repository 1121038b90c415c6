# shellcheck shell=bash
# SOGo. tests/servers/start.sh says what these functions are given.

sogo_packages() {
    echo sogo memcached postgresql
}

start_sogo() {
    local -r dir=$1 http=$2 smtp=$3 database=${HUBSYNC_POSTGRES%/*}/sogo
    local cache
    cache=$(free_port)
    psql --quiet "$HUBSYNC_POSTGRES" --command 'CREATE DATABASE sogo'
    psql --quiet "$database" --set "users=${server_users[*]:?}" --set "password=$HUBSYNC_DAV_PASSWORD" <<'END'
CREATE TABLE people AS
SELECT name AS c_uid, name AS c_name, name AS c_cn, :'password'::text AS c_password, name || '@example.test' AS mail
FROM string_to_table(:'users', ' ') AS name
END
    cat >"$dir/sogo.conf" <<END
{
  SOGoProfileURL = "$database/profiles";
  OCSFolderInfoURL = "$database/folders";
  OCSSessionsFolderURL = "$database/sessions";
  SOGoUserSources = ({
    type = sql; id = people; viewURL = "$database/people";
    canAuthenticate = YES; isAddressBook = NO; userPasswordAlgorithm = none;
  });
  SOGoMemcachedHost = "127.0.0.1:$cache";
  SOGoSMTPServer = "smtp://127.0.0.1:$smtp";
  SOGoAppointmentSendEMailNotifications = YES;
  SOGoMailDomain = example.test;
  SOGoTimeZone = UTC;
}
END
    as_root chown -R sogo "$dir"
    as_root memcached --user=sogo --listen=127.0.0.1 --port="$cache" --udp-port=0 --daemon --pidfile="$dir/cache.pid"
    # It reads only Debian's configuration, which mails through port 25. In a mount namespace ours takes that one's place.
    # shellcheck disable=SC2016 # The inner shell expands them.
    as_root unshare --mount sh -c 'mount --bind "$1/sogo.conf" /etc/sogo/sogo.conf &&
        exec setpriv --reuid sogo --regid sogo --clear-groups /usr/sbin/sogod \
            -WOPort "127.0.0.1:$2" -WOWorkersCount 3 -WOPidFile "$1/server.pid" -WOLogFile "$1/log"' \
        sh "$dir" "$http" </dev/null >"$dir.log" 2>&1
    export HUBSYNC_SOGO=http://127.0.0.1:$http
}
