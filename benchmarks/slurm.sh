#!/usr/bin/env bash
# Tries docs/clusters.md on a one-node SLURM of its own. Run it as root in a throwaway machine, after
#   apt-get install slurm-wlm munge && pip install ".[submitit]"
set -euo pipefail
docs=$(cd "$(dirname "$0")/../docs" && pwd)
work=$(mktemp -d)
chmod 755 "$work"
cd "$work"
mkdir state spool

export SLURM_CONF=$work/slurm.conf MASTER_ADDR=127.0.0.1 GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1
node=$(hostname -s)
cat > slurm.conf <<END
ClusterName=dsr
SlurmctldHost=$node(127.0.0.1)
AuthInfo=socket=$work/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
NodeName=$node NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
mungekey --create --keyfile=munge.key
munged --foreground --force --key-file=munge.key --socket="$work/munge.socket" \
    --pid-file=munge.pid --seed-file=munge.seed 2> munged.log &
trap 'scancel --me; kill $(jobs -p)' EXIT
sleep 1
slurmctld -D 2> slurmctld.log &
slurmd -D 2> slurmd.log &
sleep 5

task="stage=goal_transfer bonus=count env.rooms=2 env.room_size=4 eval_episodes=2 logger=csv"
two="trainer.accelerator=cpu trainer.devices=2 trainer.strategy=ddp"

has_ranks() {
    python -c "import sys, torch; assert len(torch.load(sys.argv[1])['dsr']['ranks']) == $2" "$1/checkpoints/last.ckpt"
    echo "ok: $1 trained on $2"
}

wait_for() {
    for _ in $(seq 600); do
        if eval "$1"; then return; fi
        sleep 1
    done
    echo "failed: $1. See $work." && exit 1
}

echo junk > hpc_ckpt_1.ckpt
srun --ntasks=1 dsr-train $task steps=4096 out=one-task > log
has_ranks one-task 1
srun --ntasks=1 --cpus-per-task=2 dsr-train $task $two steps=4096 out=one-task-two-devices >> log
has_ranks one-task-two-devices 2
srun --ntasks=2 dsr-train $task $two steps=4096 out=two-tasks >> log
has_ranks two-tasks 2
sbatch --wait --ntasks=2 --wrap "dsr-train $task steps=4096 out=no-srun" >> log
has_ranks no-srun 1

dsr-train -m $task steps=4096 seed=0,1 out=sweep hydra/launcher=submitit_slurm >> log
has_ranks sweep/seed-0 1
has_ranks sweep/seed-1 1

# The documented script, with a run that cannot finish in the time limit.
sed -n '/^#!.bin.bash/,/^exit/p' "$docs/clusters.md" | sed \
    -e 's/--nodes=2 .*/--ntasks-per-node=2 --time=3/' \
    -e "s/stage=ee_pretrain.*ddp/$task $two steps=1e9/" > job.sh
job=$(sbatch --parsable job.sh)
stops="grep -aso 'Stopped and saved at step [0-9,]*' slurm-$job.out"
wait_for "scontrol show job $job | grep -q Restarts=1"
wait_for "scontrol update JobId=$job StartTime=now 2> /dev/null"
wait_for "[ \$($stops | wc -l) -eq 2 ]"
eval "$stops"
has_ranks runs/ee 2
