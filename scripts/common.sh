# shellcheck shell=bash
# Shared by the scripts beside it: the packages, and the build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck disable=SC2034
build_packages=(
    build-essential meson ninja-build pkg-config scdoc
    libfftw3-dev libjansson-dev liblbfgs-dev libopenblas-pthread-dev libsndfile1-dev libsoxr-dev
    libcairo2-dev liblapacke-dev liblinear-dev libsvm-dev libsystemd-dev libuv1-dev nettle-dev
    libmpg123-dev libogg-dev libopus-dev libutf8proc-dev libcsv-dev
)

# Debian's own Python, which sees Debian's packages whatever else is on the PATH.
# shellcheck disable=SC2034
python=/usr/bin/python3

install_packages() {
    local package missing=() sudo=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | head -1) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# build FOLDER [MESON OPTION...]: quiet unless it fails.
build() {
    local folder=$1 log again=()
    shift
    [[ -f $folder/build.ninja ]] && again=(--reconfigure)
    if ! log=$({ meson setup "${again[@]}" "$@" "$folder" "$root" && ninja -C "$folder"; } 2>&1); then
        echo "$log" >&2
        return 1
    fi
}
