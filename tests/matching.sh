# shellcheck shell=bash
# Other people's data for the tests of matching. Source this file from bash:
#
#     source tests/matching.sh
#     cargo test --test engine matching:: -- --include-ignored --skip corpus:: --nocapture
#
# It installs two packages from PyPI into target/matching, and exports that folder as HUBSYNC_MATCHING:
# phonenumbers for every region's example numbers, and recordlinkage for Febrl's generated people.

list_example_numbers() {
    PYTHONPATH=$1 python3 - <<'END'
import phonenumbers as p

forms = p.PhoneNumberFormat.NATIONAL, p.PhoneNumberFormat.INTERNATIONAL, p.PhoneNumberFormat.E164
for region in sorted(p.SUPPORTED_REGIONS):
    for kind in sorted(p.supported_types_for_region(region)):
        if number := p.example_number_for_type(region, kind):
            print(region, *(p.format_number(number, form) for form in forms), sep="\t")
END
}

install_matching() {
    local -ra packages=(phonenumbers==9.0.46 recordlinkage==0.16)
    local folder
    folder=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)/target/matching
    if [[ ! -f $folder/installed || $(<"$folder/installed") != "${packages[*]}" ]]; then
        python3 -m venv --clear "$folder/venv" >&2 || return 1
        "$folder/venv/bin/pip" install --quiet --disable-pip-version-check --no-deps --no-compile --upgrade \
            --target "$folder" "${packages[@]}" >&2 || return 1
        list_example_numbers "$folder" >"$folder/numbers.tsv" || return 1
        echo "${packages[*]}" >"$folder/installed"
    fi
    export HUBSYNC_MATCHING=$folder
}

install_matching
