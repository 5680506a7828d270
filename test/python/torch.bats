load ../common

TORCH=$ROOT/build/conda/envs/torch/bin

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	need_ptrace
	need "$TORCH/torchrun"
	export GLOO_SOCKET_IFNAME=lo
	TORCHRUN=("$TORCH/torchrun" --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 --nproc-per-node 3)
	SCRIPT=$ROOT/test/python/allreduce.py
}

names_the_lines() {
	outline "$1" | xargs >tree
	grep -qF '[0,2] <module>() at allreduce.py:9 dist.all_reduce()' tree &&
		grep -qF '[1] <module>() at allreduce.py:10 time.sleep()' tree
}

hangs() {
	stack-grab -q --count 2 --job "$1" >stacks.rp 2>/dev/null && names_the_lines stacks.rp
}

@test "a hung job, inside one Slurm task, shows its ranks' lines and the culprit" {
	start env SLURM_JOB_ID=7$$ SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=1 "${TORCHRUN[@]}" "$SCRIPT"
	eventually hangs "$JOB"
	eventually hangs "7$$"
	try -1 'deadlock-report stacks.rp'
	has "$output" 'Culprits: rank [1]'
}

@test "under trace-run, a job that is ended leaves its ranks' lines" {
	start trace-run -o run -- "${TORCHRUN[@]}" "$SCRIPT"
	eventually hangs "$JOB"
	kill "$JOB"
	wait "$JOB" || true
	names_the_lines run
}
