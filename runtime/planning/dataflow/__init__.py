"""TensorFlow 1's control flow, run as dataflow: Switch, Merge and frames."""
