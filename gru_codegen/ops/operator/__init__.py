"""The operators in torch.ops: their schemas, autograd, batching and FLOP counts."""
