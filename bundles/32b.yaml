# For 30 GiB or more of GPU memory.
format: 1
extends: 7b
gpu: required
models: [qwen2.5-coder-32b]
