"""SavedModels: graphs with their signatures, a checkpoint and assets."""
