# One machine, one process for each of its GPUs. `accelerate launch --num_processes N` overrides the number.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 4
gpu_ids: all
mixed_precision: "no"
use_cpu: false
