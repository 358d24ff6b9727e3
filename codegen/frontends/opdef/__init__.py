"""Reads OpDef and ApiDef files, as protobuf text or binary."""
