"""Every name that we use of Python or a framework and that is not public.

Each module imports its framework, so import it only where that is already in use.
"""

# The attributes by which AutoGraph knows a function that it must not rewrite.
NOT_FOR_AUTOGRAPH = {"autograph_info__": None}
