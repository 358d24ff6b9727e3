import numpy as np
import pytest

import opwright as ow


def test_gives_what_is_fed_and_asks_for_a_feed(graph, ops):
    x = ops.placeholder(dtype=np.int32, shape=[None])
    with ow.Session(graph) as session:
        assert session.run(x, {x: [1, 2]}).tolist() == [1, 2]
        with pytest.raises(
            ow.InvalidArgumentError, match="needs a feed of dtype int32"
        ):
            session.run(x)


def test_eager_code_cannot_feed_it(scope):
    with pytest.raises(ow.InvalidArgumentError, match="feed"):
        ow.generated.Placeholder.create(scope, np.int32)
