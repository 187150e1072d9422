#!/usr/bin/env bash
# Starts a one-node SLURM on loopback, from Debian's slurmctld, slurmd, slurm-client and munge.
# Usage, as root:  export SLURM_CONF=$(tests/support/start_slurm.sh FOLDER)
# To stop it:      kill $(cat FOLDER/*.pid)
set -euo pipefail
mkdir -p "$1"/{state,spool}
home=$(realpath "$1")
node=$(hostname -s)
export SLURM_CONF=$home/slurm.conf

cat > "$SLURM_CONF" <<CONF
ClusterName=depthsuite
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc --all)
PartitionName=local Nodes=ALL Default=YES State=UP
CONF

{
  mungekey --create --force --keyfile "$home/munge.key"
  munged --force --key-file "$home/munge.key" --socket "$home/munge.socket" \
    --pid-file "$home/munged.pid" --log-file "$home/munged.log" --seed-file "$home/munged.seed"
  slurmctld -c
  slurmd -c
} >&2

for _ in $(seq 30); do
  if [ "$(sinfo --noheader --format=%t)" = idle ]; then
    echo "$SLURM_CONF"
    exit
  fi
  sleep 1
done
echo "SLURM did not come up; see the logs in $home" >&2
exit 1
