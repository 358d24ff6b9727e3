# A variable is state, which one call cannot show.
CASES = []
TESTED_IN = dict.fromkeys(
    (
        "ResourceApplyGradientDescent",
        "ResourceApplyMomentum",
        "ResourceApplyKerasMomentum",
        "ResourceApplyAdam",
        "ResourceApplyAdaMax",
        "ResourceApplyAdagradV2",
        "ResourceApplyAdadelta",
        "ResourceApplyRMSProp",
        "ResourceApplyCenteredRMSProp",
        "ApplyGradientDescent",
        "ApplyMomentum",
        "ApplyAdam",
    ),
    "ops/test_optimisers.py",
)
