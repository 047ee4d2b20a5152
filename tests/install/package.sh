#!/bin/bash
# Usage: tests/install/package.sh FILE.deb...
# Lints the packages, then installs them, does the main job and purges them, in a throwaway overlay of
# this system. Needs root, for the mounts.
set -euo pipefail

speech=/usr/share/pocketsphinx/test/data/cards/001.wav

check_links() {
    local links link
    links=$(grep -ohP '\]\(\K(?!https?:)[^)#]+' "$1/README.md" "$1"/*.md)
    for link in $links; do
        [[ -e $1/$link ]] || { echo "a dead link: $link" && return 1; }
    done
}

check() {
    cd /tmp
    dpkg --purge sparsefeat python3-sparsefeat 2>/dev/null
    dpkg --install ./*.deb
    getent group sparsefeat
    [[ -f /lib/systemd/system/sparsefeatd.socket && -f /etc/sparsefeat/sparsefeatd.conf ]]
    [[ -z $(find /etc/systemd -name 'sparsefeat*') ]]

    [[ -f /usr/share/man/man1/sparsefeat.1.gz && -f /usr/share/man/man8/sparsefeatd.8.gz ]]
    [[ -f /usr/share/bash-completion/completions/sparsefeatd ]]

    check_links /usr/share/doc/sparsefeat

    export SPARSEFEAT_SOCKET=/tmp/socket
    sparsefeatd --config /etc/sparsefeat/sparsefeatd.conf &
    local daemon=$!
    timeout 30 sh -c 'until sparsefeat status >/dev/null 2>&1; do sleep 0.1; done'
    sparsefeat stream "$speech" -o streamed.f32
    sparsefeat extract "$speech" -o - --format raw | cmp - streamed.f32
    (($(stat -c %s streamed.f32) == 108 * 512 * 4))
    for pair in client:sparsefeat-client in_process:sparsefeat; do
        read -ra flags < <(pkg-config --cflags --libs "${pair#*:}")
        cc "/usr/share/doc/sparsefeat/examples/${pair%:*}.c" "${flags[@]}" -o example
        ./example <"$speech" | cmp - streamed.f32
    done
    python3 -B -c "import sparsefeat; sparsefeat.features('$speech').tofile('python.f32')"
    cmp python.f32 streamed.f32
    kill "$daemon"
    wait "$daemon"

    dpkg --purge sparsefeat python3-sparsefeat
    find /.changes -name '*sparsefeat*' -not -type c | diff /dev/null -
    echo "The package installed, ran and purged cleanly."
}

# In its own mount and process namespaces, with an empty /run, it cannot reach the system's init.
in_overlay() {
    local root=$1/root
    mount -t tmpfs none "$1"
    mkdir "$1"/{changes,work,root}
    mount -t overlay none -o "lowerdir=/,upperdir=$1/changes,workdir=$1/work" "$root"
    mkdir "$root/.changes"
    mount --bind "$1/changes" "$root/.changes"
    mount --rbind /dev "$root/dev"
    mount -t proc none "$root/proc"
    mount -t tmpfs none "$root/run"
    mount -t tmpfs none "$root/tmp"
    cp "${@:2}" "$root/tmp"
    cp "$0" "$root/tmp/package.sh"
    chroot "$root" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin /tmp/package.sh --check
}

case $1 in
--check) check ;;
--in-overlay) in_overlay "${@:2}" ;;
*)
    lintian --allow-root --fail-on error,warning "$@"
    scratch=$(mktemp -d)
    trap 'rmdir "$scratch"' EXIT
    unshare --mount --pid --fork "$0" --in-overlay "$scratch" "$@"
    ;;
esac
