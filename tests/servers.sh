#!/usr/bin/env bash
# Runs the tests of the DAV connector against Cyrus, SOGo and DAViCal, or against those that are named:
#
#     HUBSYNC_CORPUS=path/to/corpus tests/servers.sh cyrus
#
# It needs root or sudo, and installs Debian's packages if they are missing.
set -euo pipefail

if [[ ! -d ${HUBSYNC_CORPUS:-}/vcard ]]; then
    echo 'HUBSYNC_CORPUS must name the corpus; see tests/run.sh' >&2
    exit 1
fi
HUBSYNC_CORPUS=$(CDPATH='' cd -- "$HUBSYNC_CORPUS" && pwd)
export HUBSYNC_CORPUS
(($# > 0)) || set -- cyrus sogo davical

CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."
export RUSTC_WORKSPACE_WRAPPER=$PWD/tests/rustc.sh
# shellcheck source=/dev/null
source tests/servers/start.sh
trap stop_servers EXIT
start_servers "$@"

cargo test --locked --all-features --test dav -- --ignored "$@"
