"""Writes a tiny random checkpoint and a LoRA adapter with Transformers and PEFT, and prints what each generates."""

import json
import sys

import peft
import torch
import transformers

out, tokenizer_folder = sys.argv[1:]
torch.manual_seed(1)
tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_folder)
config = transformers.LlamaConfig(
    vocab_size=len(tokenizer),
    hidden_size=64,
    intermediate_size=128,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    initializer_range=0.3,
)


def continuation(model):
    prompt = tokenizer("The buffer", return_tensors="pt").input_ids
    tokens = model.eval().generate(input_ids=prompt, max_new_tokens=4, do_sample=False)
    return tokenizer.decode(tokens[0, prompt.shape[1] :])


model = transformers.LlamaForCausalLM(config)
model.save_pretrained(f"{out}/run/checkpoint-100", max_shard_size="13MB")
tokenizer.save_pretrained(f"{out}/run/checkpoint-100")
texts = {"base": continuation(model)}
tuned = peft.get_peft_model(
    model, peft.LoraConfig(r=4, lora_alpha=16, target_modules="all-linear", init_lora_weights=False)
)
tuned.save_pretrained(f"{out}/adapter")
print(json.dumps({**texts, "tuned": continuation(tuned)}))
