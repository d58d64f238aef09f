# shellcheck shell=bash disable=SC2034,SC2154
# A Slurm of one node, which claims four cores whatever the machine has.

start_cluster() {
	shards=4 index_variable=SLURM_PROCID cluster_flags=(--start-in 4s)
	mkdir "$work"/{munge,state,spool}
	export SLURM_CONF=$work/slurm.conf
	cat >"$SLURM_CONF" <<-END
		ClusterName=test
		SlurmctldHost=localhost(127.0.0.1)
		SlurmUser=root
		AuthInfo=socket=$work/munge/socket
		StateSaveLocation=$work/state
		SlurmdSpoolDir=$work/spool
		ProctrackType=proctrack/linuxproc
		MpiDefault=none
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU
		SlurmdParameters=config_overrides
		NodeName=localhost NodeAddr=127.0.0.1 CPUs=$shards
		PartitionName=all Nodes=ALL Default=YES
	END
	mungekey --create --keyfile "$work/munge/key"
	daemon munged munged --foreground --key-file "$work/munge/key" --socket "$work/munge/socket" --pid-file "$work/munge/pid" --seed-file "$work/munge/seed"
	await munge --no-input --socket "$work/munge/socket"
	daemon slurmctld slurmctld -D
	daemon slurmd slurmd -D
	await is_idle
	echo "     $(sinfo --version)"
}

is_idle() { [[ $(timeout 2 sinfo --noheader --format %t) == idle ]]; }

# A job that is completing has no task left.
is_empty() { [[ -z $(squeue --noheader --states pending,running) ]]; }

submit() {
	local run=$1 status=0
	shift
	"${user[@]}" loadcell job slurm --shards "$shards" "${cluster_flags[@]}" --slurm-option "--comment=$awkward" -- bench "$@" --out "$run" >"$run.sh" || return
	"${user[@]}" sbatch --wait --output "$run.log" "$run.sh" || status=$?
	cat "$run.log"
	return "$status"
}

check_own() {
	expect 0 scontrol show job
	grep -qF "Comment=$awkward" "$said" || fail "sbatch did not get --comment as it was typed"
	passed "an option reaches sbatch as it was typed"

	expect 4 on_cluster bench --rate 20 --slurm-option=--partition=absent
	says 'invalid partition'
	"${user[@]}" srun --ntasks 1 sleep 15 &
	await sh -c 'squeue --noheader --states running | grep -q .'
	expect 4 on_cluster bench --rate 20
	says salloc
	wait $!
	nothing_is_left
	passed "a wrong partition and a busy cluster are told, with status 4"

	expect 0 "${user[@]}" salloc --ntasks "$shards" loadcell bench "$server" --on slurm --shards 3 "${cluster_flags[@]}" "${small[@]}" --rate 20 --duration 1s
	says "3 of 3 finished"
	passed "--on slurm runs inside an allocation, which may be larger"
}
