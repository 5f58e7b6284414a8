#!/usr/bin/env bash
# The tests of config_from_onnx.py.
exec tests/support/python_tests.sh onnx tests/models/test_*.py
