import os

# TensorFlow's own kernels are the oracle. oneDNN's answer differently by CPU, and abort
# the process on some empty tensors.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
