#!/usr/bin/env bash
# All that needs PyTorch: on the CPU, and on a GPU too if there is one.
unset CC CXX # torch.compile takes them for one word each
exec tests/support/python_tests.sh torch tests/python/test_torch_*.py
