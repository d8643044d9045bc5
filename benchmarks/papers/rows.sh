#!/usr/bin/env bash
# Train and score rows of one of the papers' tables. A run that was stopped goes on when it is started again.
# Models go to runs/ and result files to results/; those of record are copies in benchmarks/results/.
set -euo pipefail

fail() { echo "$1" >&2 && exit 2; }
[[ ${2:-} =~ ^(grad2task|tart|tart-bert)$ && ${SIZE:=cpu} =~ ^(cpu|paper)$ && ${BF16:=0} =~ ^[01]$ ]] ||
    fail "usage: [BF16=1] [SIZE=paper] [VECTORS=FILE] rows.sh DATA {grad2task|tart|tart-bert} [ROW...]"
[[ $2 != tart || ${VECTORS:-} ]] || fail "The tart table needs word vectors: set VECTORS to a .vec or .vec.gz file."

data=$1 table=$2 recipe=$2-rows-$SIZE
runs=runs/$recipe
settings=(disable_tqdm=true) scoring=(--data "$data" -o "results/$recipe")
[[ $BF16 == 0 ]] || settings+=(bf16=true) scoring+=(--bf16)
[[ $BF16 == 0 || $SIZE != cpu ]] || settings+=(use_cpu=true)
[[ $table != tart ]] || settings+=("model=$VECTORS")

# A row, after the ones that it starts from; without one, all rows.
stages() {
    python - "$recipe" "$@" <<'PYTHON'
import sys
from hf_fewshot.trainers.recipe import read_recipe

starts = {stage.name: stage.plan.after for stage in read_recipe(sys.argv[1])}
chain = lambda row: [*chain(starts[row]), row] if starts.get(row) else [row]
print(*(chain(sys.argv[2]) if sys.argv[2:] else starts))
PYTHON
}

# Into the folder $1, with any further settings. What the row starts from is taken as it is, if it is there.
train() {
    for stage in $chain; do
        [[ $stage == "$row" || ! -e $1/$stage/training.json ]] || continue
        python -m hf_fewshot train "$recipe" --data "$data" -o "$1" --stage "$stage" "${@:2}" "${settings[@]}"
    done
}
score() { python -m hf_fewshot benchmark "$@" "${scoring[@]}"; }

grad2task() {
    local options=(--model "$1=$runs/$1")
    [[ $SIZE != cpu ]] || options+=(--draws 5 --test-rows 400)
    [[ $1 != x-and-y ]] || options+=(--label-names)
    # These rows are only in a table that the paper has on seven of the tasks.
    [[ $1 != ft-* ]] || options+=(--task={airline,disaster,emotion,political_{audience,bias,message},rating_kitchen})
    train "$runs"
    score grad2task "${options[@]}"
}

tart() {
    for corpus in huffpost amazon reuters 20news; do
        if [[ $SIZE == cpu ]]; then
            train "$runs/$corpus" tasks=$corpus
        else # A model for each number of shots. Reuters has 20 texts a class.
            for shots in 1 5; do
                train "$runs/$corpus-$shots" tasks=$corpus shots=$shots \
                    queries="$([[ $corpus == reuters ]] && echo 15 || echo 25)"
            done
        fi
    done
    if [[ $SIZE == cpu ]]; then
        score tart --model "$1=$runs/{task}/$1" --test-rows 300
    else
        score tart --model "$1=$runs/{task}-{shots}/$1"
    fi
}

rows=${*:3}
rows=${rows:-$(stages)}
for row in $rows; do
    chain=$(stages "$row")
    "${table%-bert}" "$row"
done
