#!/bin/bash
# The checks, inside the guest that `run` boots. Its systemd starts this at each boot.
set -Eeuo pipefail
[[ -d /test && $(systemd-detect-virt) == qemu && $(</proc/cmdline) == *checks.service* ]] || exit 2
cd /test
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; journalctl -n 25 --no-pager -u sparsefeatd' ERR

settings=/etc/sparsefeat/sparsefeatd.conf
socket=/run/sparsefeat.sock

property() { systemctl show --value --property "$1" sparsefeatd; }
logged() { journalctl -b --grep "$1" -u sparsefeatd >/dev/null; }
fails_with() { ! "${@:2}" 2>said && grep -q "$1" said; }
streams() { "$@" sparsefeat stream 001.wav --format raw -o - | cmp - expected.f32; }
is_replaced() { [[ $(property ActiveState) == active && $(property MainPID) != "$1" ]]; }

eventually() {
    for _ in {1..120}; do
        "$@" && return
        sleep 0.5
    done
    return 1
}

# adjust [LINE...]: replaces the additions to the unit, and restarts it.
adjust() {
    mkdir -p /etc/systemd/system/sparsefeatd.service.d
    printf '%s\n' '[Service]' "$(<broken)" "$@" >/etc/systemd/system/sparsefeatd.service.d/test.conf
    systemctl daemon-reload
    systemctl restart sparsefeatd
}

check_installing() {
    dpkg --install ./*.deb >/dev/null
    [[ $(property ActiveState) == inactive && ! -e $socket ]]
    sparsefeat extract 001.wav -o expected.f32
    systemctl enable --quiet sparsefeatd
    adjust
    streams
    python3 -c 'import sparsefeat; assert sparsefeat.features("001.wav").shape == (108, 512)'
}

check_the_group() {
    useradd outsider
    useradd --groups sparsefeat member
    streams runuser -u member --
    fails_with denied runuser -u outsider -- sparsefeat status
    fails_with 'only root' runuser -u member -- sparsefeat reload
}

check_reloading() {
    local pid
    pid=$(property MainPID)
    printf 'model = english-2\nmodel = other = english-1\nworkers = 2\n' >$settings
    systemctl reload sparsefeatd
    sparsefeat reload 2>&1 | grep 'restart.*workers' >/dev/null
    sparsefeat status | grep other >/dev/null
    echo 'model = absent' >$settings
    fails_with failed systemctl reload sparsefeatd
    streams
    [[ $(property MainPID) == "$pid" ]]
}

check_a_bad_start() {
    local pair
    for pair in 'workers = many:conf:1' 'model = absent:absent'; do
        echo "${pair%%:*}" >$settings
        fails_with failed systemctl restart sparsefeatd
        sleep 5
        [[ $(property ActiveState) == failed && $(property NRestarts) == 0 ]]
        { systemctl status --no-pager --full sparsefeatd || true; } | grep "${pair#*:}" >/dev/null
        fails_with "${pair#*:}" timeout 60 sparsefeat status
    done
    : >$settings
    streams
}

check_restarting_after_a_kill() {
    local pid
    pid=$(property MainPID)
    kill -KILL "$pid"
    eventually is_replaced "$pid"
    streams
}

check_the_watchdog() {
    local pid
    adjust WatchdogSec=6 TimeoutAbortSec=2
    pid=$(property MainPID)
    sleep 9
    [[ $(property MainPID) == "$pid" ]]
    kill -STOP "$pid"
    eventually is_replaced "$pid"
    logged 'Watchdog timeout'
}

check_the_sandbox() {
    install -D -m 644 /dev/null /home/member/note
    install -m 644 /dev/null /tmp/note
    install -d -m 777 open
    [[ -z $(runuser -u member -- python3 probe.py --refused) ]]
    rm open/file
    adjust 'ExecStartPost=/usr/bin/python3 /test/probe.py'
    logged 'everything was refused'
}

check_the_memory_cap() {
    local pid
    [[ $(</sys/fs/cgroup/system.slice/sparsefeatd.service/memory.max) == $((2 << 30)) ]]
    echo 'memory-mib = 24' >$settings
    adjust MemoryMax=40M
    pid=$(property MainPID)
    python3 crowd.py | grep 'memory limit' >/dev/null
    [[ $(property MainPID) == "$pid" ]]
    : >$settings
    systemctl restart sparsefeatd
    pid=$(property MainPID)
    python3 crowd.py >/dev/null
    eventually is_replaced "$pid"
    logged oom
    adjust
}

check_upgrading() {
    local pid
    pid=$(property MainPID)
    echo 'workers = 2' >$settings
    dpkg --install ./*.deb >/dev/null
    is_replaced "$pid"
    sparsefeat status | grep 'workers *2' >/dev/null
}

check_activation() {
    systemctl stop sparsefeatd.service 2>/dev/null
    [[ $(property ActiveState) == inactive ]]
    streams
}

check_rebooting() {
    [[ $(property ActiveState) == active ]]
    streams
}

check_purging() {
    rm -r /etc/systemd/system/sparsefeatd.service.d
    dpkg --purge python3-sparsefeat sparsefeat >/dev/null
    [[ $(property MainPID) == 0 && ! -e $socket ]]
    find /etc /usr /var/lib/systemd -name '*sparsefeat*' | diff /dev/null -
}

run() {
    for name in "$@"; do
        "check_$name"
        echo "ok: ${name//_/ }"
    done
}

if [[ -e rebooted ]]; then
    run rebooting purging
    echo "all checks passed"
    systemctl poweroff
else
    run installing the_group reloading a_bad_start restarting_after_a_kill the_watchdog \
        the_sandbox the_memory_cap upgrading activation
    touch rebooted
    systemctl reboot
fi
