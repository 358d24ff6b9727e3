"""GraphDef, the message in which every format keeps its graph."""
