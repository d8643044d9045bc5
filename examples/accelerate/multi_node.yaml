# Two machines with four GPUs each. On each, give `accelerate launch` its own --machine_rank, and the first machine's
# address as --main_process_ip. All must see the same data and output folders.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 8
machine_rank: 0
main_process_ip: 127.0.0.1
main_process_port: 29500
rdzv_backend: static
same_network: true
gpu_ids: all
mixed_precision: "no"
use_cpu: false
