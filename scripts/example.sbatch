#!/bin/bash
#SBATCH --job-name=skerry-run
#SBATCH --nodes=2
#SBATCH --ntasks=60
#SBATCH --mem-per-cpu=2G
#SBATCH --time=04:00:00
#SBATCH --partition=compute
#SBATCH --output="/scratch/me/run/slurm-%j.log"
#SBATCH --open-mode=append
#SBATCH --requeue
#SBATCH --signal=B:USR1@30

# Resumes a Skerry run, and requeues itself until the run is done.
run=/scratch/me/run
module load openmpi

# Inherited from a job that submitted this one, these would contradict --mem-per-cpu in srun.
unset SLURM_MEM_PER_NODE SLURM_MEM_PER_GPU

touch "$run/.attempt"
srun --kill-on-bad-exit --mpi=pmix /home/me/skerry/.venv/bin/python -P -m skerry.jobs resume "$run" &
ranks=$!

# The time warning reaches this shell alone: pass it on, and wait for the checkpoint.
trap 'kill -USR1 $ranks; signalled=1' USR1 TERM
signalled=1
while [ $signalled = 1 ]; do
    signalled=0
    wait $ranks
    code=$?
done

# 75 means stopped with a checkpoint. A job that was cancelled is no longer RUNNING.
if [ $code = 75 ] && [ "$(squeue -h -j "$SLURM_JOB_ID" -o %T)" = RUNNING ]; then
    if [ -n "$(find "$run/checkpoints" -name '*.h5' -newer "$run/.attempt" 2>/dev/null)" ]; then
        scontrol requeue "$SLURM_JOB_ID"
    else
        echo "This attempt made no progress, so it is not requeued: ask for more time." >&2
    fi
fi
exit $code
