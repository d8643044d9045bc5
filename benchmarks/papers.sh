#!/usr/bin/env bash
# The runs behind the papers' results in docs/results.md. A part that was stopped goes on when it is run again.
# Models go to runs/ and result files to results/; those of record are copies in benchmarks/results/.
set -euo pipefail

usage="usage: papers.sh DATA VECTORS PART..."
data=${1:?$usage} vectors=${2:?$usage}
: "${3:?$usage}"
minilm=sentence-transformers/all-MiniLM-L6-v2
bert=google-bert/bert-base-uncased
corpora=(huffpost amazon reuters 20news)

train() { python -m hf_fewshot train "$2" --data "$data" -o "runs/$1" "${@:3}" disable_tqdm=true; }
score() { python -m hf_fewshot benchmark "$2" --data "$data" -o "results/$1" "${@:3}"; }

ladder=(
    --model frozen=$minilm --model stage1=runs/grad2task/stage1
    --model zero=runs/grad2task-zero/stage2 --model stage2=runs/grad2task/stage2
)

part-grad2task-train() {
    train grad2task grad2task-cpu
    train grad2task-zero grad2task-cpu --stage stage2 stage2.after=./runs/grad2task/stage1 task_embedding=zero
}

part-grad2task-dev() { score dev dev --shots 8 "${ladder[@]}"; }

part-grad2task() { score grad2task grad2task --draws 5 --test-rows 400 "${ladder[@]}"; }

part-tart-minilm() {
    for corpus in "${corpora[@]}"; do train "tart-minilm/$corpus" tart-cpu "tasks=$corpus"; done
    score tart-minilm tart --test-rows 200 --model frozen=$minilm --model "tart=runs/tart-minilm/{task}"
}

for part in "${@:3}"; do "part-$part"; done
