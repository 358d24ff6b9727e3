"""Every name that we use of a framework and that it does not promise to keep.

Each module imports its framework, so import it only where that is already in use.
"""
