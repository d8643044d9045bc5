"""For `trust_remote_code=True`. The model's code is the hf-fewshot package, which must be installed."""

from hf_fewshot.modeling import find_method

BertForTART = find_method("tart")
TARTConfig = BertForTART.config_class
