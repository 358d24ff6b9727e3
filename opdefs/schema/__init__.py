"""The protobuf schema of definitions and graphs, and the names of its dtypes."""
