#!/usr/bin/env bash
# Starts a two-node SLURM on loopback, from Debian's slurmctld, slurmd, slurm-client and munge.
# Each node declares 32 CPUs and two GPUs, whatever the machine has, so that real requests can be made.
# Usage, as root:  export SLURM_CONF=$(tests/support/start_slurm.sh FOLDER)
# To stop it:      kill $(cat FOLDER/*.pid)
set -euo pipefail
mkdir -p "$1"/{state,spool}
home=$(realpath "$1")
export SLURM_CONF=$home/slurm.conf
# Ranks meet at the name of the job's first node, so a name has to be an address too.
nodes=(127.0.0.1 127.0.0.2)

cat > "$SLURM_CONF" <<CONF
ClusterName=depthsuite
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool/%n
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd-%n.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MessageTimeout=60
GresTypes=gpu
NodeName=DEFAULT CPUs=32 Gres=gpu:2
NodeName=${nodes[0]} NodeAddr=127.0.0.1 Port=16818
NodeName=${nodes[1]} NodeAddr=127.0.0.1 Port=16819
PartitionName=local Nodes=ALL Default=YES State=UP
CONF

# SLURM wants a device file for each GPU, and never opens it.
cat > "$home/gres.conf" <<CONF
Name=gpu File=/dev/null
Name=gpu File=/dev/zero
CONF

{
  mungekey --create --force --keyfile "$home/munge.key"
  munged --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
    --pid-file "$home/munged.pid" --log-file "$home/munged.log" --seed-file "$home/munged.seed"
  slurmctld -c
  for node in "${nodes[@]}"; do
    slurmd -c -N "$node"
  done
} >&2

for _ in $(seq 30); do
  if [ "$(sinfo --noheader --format='%D %t')" = "${#nodes[@]} idle" ]; then
    echo "$SLURM_CONF"
    exit
  fi
  sleep 1
done
echo "SLURM did not come up; see the logs in $home" >&2
exit 1
