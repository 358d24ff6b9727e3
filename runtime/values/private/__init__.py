"""Every name that we use of a framework and that it does not promise to keep.

Each module imports its framework, so import it only where that is already in use.
"""

# The attributes by which AutoGraph knows a function that it must not rewrite.
NOT_FOR_AUTOGRAPH = {"autograph_info__": None}
