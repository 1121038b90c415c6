#!/usr/bin/env bash
# Runs every test with all features, including those that need a server or the corpus.
#
# HUBSYNC_CORPUS names a folder of real exports, in vcard/ and ical/. They are other people's, so
# they are not in this repository. Without it the tests in modules named `corpus` are left out.
set -euo pipefail

selection=(--include-ignored)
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

# Set first, so that an interrupt while a server starts does not leave it running.
trap 'for stop in stop_dav stop_postgres; do if declare -F "$stop" >/dev/null; then "$stop"; fi; done' EXIT
# shellcheck source=/dev/null
source tests/postgres.sh
# shellcheck source=/dev/null
source tests/dav.sh

status=0
cargo test --locked --all-features --no-fail-fast --tests -- "${selection[@]}" || status=$?
cargo test --locked --all-features --doc || status=$?

if [[ -z ${HUBSYNC_CORPUS:-} ]]; then
    echo 'The corpus tests were NOT run, because HUBSYNC_CORPUS is not set.' >&2
fi
exit "$status"
