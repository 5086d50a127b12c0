"""What other tools need of a call: ONNX, torch.fx, Dynamo and the graph engine."""
