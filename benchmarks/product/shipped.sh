#!/usr/bin/env bash
# The runs behind the shipped models' cards and their part of RESULTS.md. A part that was stopped goes on when it is run again.
# Models go to runs/ and result files to results/; those of record are copies in benchmarks/results/.
set -euo pipefail

usage="usage: shipped.sh DATA PART..."
data=${1:?$usage}
: "${2:?$usage}"
minilm=sentence-transformers/all-MiniLM-L6-v2
base=./runs/tart-minilm/base

train() { python -m hf_fewshot train "$2" --data "$data" -o "runs/$1" "${@:3}" use_cpu=true disable_tqdm=true; }
numbers() { python -m hf_fewshot benchmark "$1" --data "$data" -o "results/$1-numbers" "${@:2}"; }
names() { python -m hf_fewshot benchmark "$1" --data "$data" -o "results/$1-names" --label-names "${@:2}"; }
peer() { python -m benchmarks.product.peers "$1" "$2" --data "$data" -o "results/$3" "${@:4}"; }
# variant NAME MODEL SETTINGS saves MODEL with other settings, given as Python's keyword arguments.
variant() { python -c "from hf_fewshot import BertForProtoNet as M; M.from_pretrained('$2', $3).save_pretrained('runs/$1')"; }

six=(--task clinc150 --task consumer_complaints --task tweet_emotion --task tweet_hate --task tweet_sentiment --task yahoo_answers)

part-tart() { for name in tart-e5 tart-e5-base tart-multilingual tart-minilm; do train $name $name; done; }
# Their own first stages would repeat those above.
part-grad2task() { for it in e5 minilm; do train grad2task-$it grad2task-$it --stage final final.after=./runs/tart-$it/base; done; }

# Conditioning costs a pass over the test texts for every draw, so these have fewer of both.
small() { python -m hf_fewshot benchmark dev --data "$data" -o results/conditioning --label-names --shots 8 --draws 2 --test-rows 200 "$@"; }
seed() {
    local second=(grad2task-e5 --stage final final.after=./runs/tart-e5/base "final.data_seed=$1") own=./runs/own-$1/final
    if [[ $1 == 1 ]]; then own=./runs/grad2task-e5/final; else train "own-$1" "${second[@]}"; fi
    small --model "own-$1=$own"
    train "zero-$1" "${second[@]}" final.task_embedding=zero
    train "other-$1" "${second[@]}" "final.after=$own" final.method=grad2task-ablation final.ablation=other_task final.train=false
    small --model "zero-$1=runs/zero-$1/final" --model "other-$1=runs/other-$1/final"
}
part-conditioning-1() { seed 1 && small --model tart-e5; }
part-conditioning-2() { seed 2; }
part-conditioning-3() { seed 3; }

part-choose() {
    names dev "${six[@]}" --shots 1 --shots 8 --model tart-minilm=runs/tart-minilm/final --model base=$base
    numbers dev "${six[@]}" --shots 1 --shots 8 --model frozen=$minilm --model tart-minilm=runs/tart-minilm/final
}

part-choose-grad2task() { names dev "${six[@]}" --shots 1 --shots 8 --model grad2task-minilm=runs/grad2task-minilm/final; }

part-ingredients() {
    variant layers $minilm "inner_layers=[2, 3, 4, 5]"
    variant untrained $minilm "inner_layers=[2, 3, 4, 5], whitening=25"
    names dev "${six[@]}" --shots 1 --shots 8 --model frozen=$minilm --model runs/layers --model runs/untrained
}

part-short-runs() {
    train short protonet-minilm max_steps=200
    train no-distillation protonet-minilm max_steps=200 distillation=0
    train no-derived-tasks protonet-minilm max_steps=200 "derived_tasks={}"
    names dev "${six[@]}" --shots 1 --shots 8 --model runs/short --model runs/no-distillation --model runs/no-derived-tasks
}

part-encoders() {
    names dev "${six[@]}" --shots 1 --shots 8 --model multilingual=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 \
        --model mpnet=sentence-transformers/all-mpnet-base-v2
}

# The parts below score the copies in hf_fewshot/checkpoints/.
part-languages() {
    python -m benchmarks.product.languages "$data" results/multilingual
    python -m benchmarks.product.languages "$data" results/multilingual plain=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
}

# One draw of two sets of each task, in six languages.
part-setfit-multilingual() {
    peer multilingual setfit-multilingual multilingual --shots 8 --draws 3 --first 1 \
        --task brighter_{es,ru} hatecheck_{de,hi} sib200_{ar,zh}
}

part-frozen() { numbers unseen --model frozen=$minilm; }
part-logistic() { peer unseen logistic unseen-numbers --shots 8 64; }

confidence() { for name in "$@"; do peer unseen "$name" confidence --shots 8 --draws 2; done; }
part-confidence() { confidence tart-minilm logistic margin setfit; }

# These are timed.
timed() { for name in "$@"; do OMP_NUM_THREADS=1 peer unseen "$name" peers --shots 8 --draws 3; done; }
part-unseen() { timed tart-e5 numbers tart-e5-base grad2task-e5 tart-multilingual tart-minilm grad2task-minilm; }
part-shots() { peer unseen tart-e5 peers --shots 1 4 16 --draws 3; }
part-peers() { timed frozen logistic tfidf; }
part-setfit() { timed setfit; }
part-setfit-e5() { timed setfit-e5; }
# One draw of the tasks on which SetFit fits fastest.
first() { peer unseen "$1" peers --shots 8 --draws 3 --first 1 --task cr amazon_counterfactual trec financial_phrasebank "${@:2}"; }
part-setfit-e5-first() { OMP_NUM_THREADS=1 first setfit-e5 enron_spam scicite emotion ag_news unfair_tos; }
part-setfit-mpnet() { OMP_NUM_THREADS=2 first setfit-mpnet; }
part-tuned-e5() { for name in tart-e5 tuned-e5; do peer dev $name tuning --shots 8 --draws 1; done; }

for part in "${@:2}"; do "part-$part"; done
