#!/usr/bin/env bash
# Runs every test with all features, including those that need a server or the corpus.
#
# HUBSYNC_CORPUS names a folder of real exports, in vcard/, ical/ and people/. They are other people's, so
# they are not in this repository. Without it the tests in modules named `corpus` are left out.
set -euo pipefail

# These need root, so tests/samba.sh and tests/servers.sh run their tests.
selection=(--include-ignored --skip samba --skip cyrus --skip sogo --skip davical)
if [[ -z ${HUBSYNC_CORPUS:-} ]]; then
    selection+=(--skip corpus::)
elif [[ -d $HUBSYNC_CORPUS/vcard ]]; then
    HUBSYNC_CORPUS=$(CDPATH='' cd -- "$HUBSYNC_CORPUS" && pwd)
    export HUBSYNC_CORPUS
else
    echo "HUBSYNC_CORPUS is $HUBSYNC_CORPUS, which has no folder vcard; correct it or unset it" >&2
    exit 1
fi

CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.."
export RUSTC_WORKSPACE_WRAPPER=$PWD/tests/rustc.sh

# shellcheck disable=SC2317 # The trap calls it.
stop_servers() {
    if declare -F stop_dav >/dev/null; then stop_dav; fi
    if declare -F stop_ldap >/dev/null; then stop_ldap; fi
    if declare -F stop_services >/dev/null; then stop_services; fi
    if declare -F stop_postgres >/dev/null; then stop_postgres; fi
}

# Set first, so that an interrupt while a server starts does not leave it running.
trap stop_servers EXIT
# shellcheck source=/dev/null
source tests/postgres.sh
# shellcheck source=/dev/null
source tests/dav.sh
# shellcheck source=/dev/null
source tests/ldap.sh
# shellcheck source=/dev/null
source tests/matching.sh
# shellcheck source=/dev/null
source tests/services.sh

status=0
# One test runs it.
cargo build --locked --all-features --example live_conformance
cargo test --locked --all-features --no-fail-fast --tests -- "${selection[@]}" || status=$?
cargo test --locked --all-features --doc || status=$?

if [[ -z ${HUBSYNC_CORPUS:-} ]]; then
    echo 'The corpus tests were NOT run, because HUBSYNC_CORPUS is not set.' >&2
fi
exit "$status"
