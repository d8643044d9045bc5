"""For `trust_remote_code=True`. The model's code is the hf-fewshot package, which must be installed."""

from hf_fewshot.modeling import find_method

BertForGrad2Task = find_method("grad2task")
Grad2TaskConfig = BertForGrad2Task.config_class
