# The smallest whole appliance: this home's default model on the CPU, and the tasks in C and JavaScript.
format: 1
targets: [rhel9, ubuntu22.04]
gpu: none
models: [default]
toolchains: [c, node]
