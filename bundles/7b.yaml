# For a GPU with 8 GiB or more, or eight CPU cores.
format: 1
extends: content
application: true
targets: [rhel9, ubuntu22.04]
gpu: optional
models: [qwen2.5-coder-7b]
toolchains: [c, node, python, java, go]
