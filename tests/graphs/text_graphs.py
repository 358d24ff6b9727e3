"""Writes the nodes of a GraphDef as text."""

INT = 'attr { key: "T" value { type: DT_INT32 } }'


def node(name, op, *inputs, more=INT):
    listed = " ".join(f'input: "{each}"' for each in inputs)
    return f'node {{ name: "{name}" op: "{op}" {listed} {more} }}\n'


def attr(name, value):
    return f'attr {{ key: "{name}" value {{ {value} }} }} '


def constant(name, value, *after):
    tensor = attr("value", f"tensor {{ dtype: DT_INT32 int_val: {value} }}")
    return node(name, "Const", *after, more=attr("dtype", "type: DT_INT32") + tensor)


def enter(name, source, frame, is_constant=False, op="Enter"):
    more = attr("frame_name", f's: "{frame}"') + attr(
        "is_constant", f"b: {is_constant}"
    )
    return node(name, op, source, more=INT + more)
