#!/usr/bin/env bash
# Runs its arguments beside Slurm's daemons. Start it under `unshare --net --mount --uts`.
set -euo pipefail
dir=$PWD/slurm
mkdir -p "$dir"/{etc,state,spool}
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mount --bind "$dir/etc" /etc/slurm # the executor plugin drops SLURM_CONF inside jobs
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$dir/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
trap 'kill $(jobs -p); wait' EXIT
mungekey --create --keyfile "$dir/munge.key"
munged --foreground --force --key-file "$dir/munge.key" --socket "$dir/munge.sock" \
    --pid-file "$dir/munged.pid" --seed-file "$dir/munged.seed" &>"$dir/munged.log" &
sleep 1
slurmctld -D -c &>"$dir/slurmctld.log" &
slurmd -D &>"$dir/slurmd.log" &
timeout 60 bash -c 'until sinfo --noheader | grep -q idle; do sleep 1; done'
timeout --signal KILL 1800 "$@"
