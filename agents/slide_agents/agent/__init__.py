"""An `Agent`: its spec, its network behind one interface, and its SB3 and ONNX forms."""
