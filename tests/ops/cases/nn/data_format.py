from tests.ops.table import Case, Refused

MAP, PERMUTE = "DataFormatDimMap", "DataFormatVecPermute"
VOLUME = {"src_format": "NDHWC", "dst_format": "WCHND"}

CASES = [
    Case(MAP, [1, 2, -1], expect=[2, 3, 1]),
    Case(MAP, -5, **VOLUME, expect=3),
    Case(PERMUTE, [1, 2, 3, 4], expect=[1, 4, 2, 3]),
    Case(PERMUTE, [[1, 2], [3, 4], [5, 6]], **VOLUME, expect=[[5, 6], [3, 4], [1, 2]]),
    Case(PERMUTE, [1, 2], dst_format="CWNH", expect=[2, 1]),
    Refused(MAP, 4, match=r"x must be in \[-4, 4\)"),
    Refused(MAP, 0, dst_format="NHWW", match="distinct letters"),
    Refused(PERMUTE, [1, 2, 3], match="hold 2 or 4"),
]
