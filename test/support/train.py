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


def clearest(model):
    """The greedy continuation that is furthest from a tie, which rounding could tip."""
    prompts = [f"The buffer {number}" for number in range(10, 50)]
    given = tokenizer(prompts, return_tensors="pt").input_ids
    made = model.eval().generate(
        input_ids=given, max_new_tokens=4, do_sample=False, output_logits=True, return_dict_in_generate=True
    )
    first, second = torch.stack(made.logits).topk(2).values.unbind(-1)
    best = int((first - second).amin(0).argmax())
    return {"prompt": prompts[best], "text": tokenizer.decode(made.sequences[best, given.shape[1] :])}


model = transformers.LlamaForCausalLM(config)
model.save_pretrained(f"{out}/run/checkpoint-100", max_shard_size="13MB")
tokenizer.save_pretrained(f"{out}/run/checkpoint-100")
texts = {"base": clearest(model)}
tuned = peft.get_peft_model(
    model, peft.LoraConfig(r=4, lora_alpha=16, target_modules="all-linear", init_lora_weights=False)
)
tuned.save_pretrained(f"{out}/adapter")
print(json.dumps({**texts, "tuned": clearest(tuned)}))
