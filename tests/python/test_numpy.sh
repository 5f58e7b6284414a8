#!/usr/bin/env bash
# Python providers, on NumPy.
exec tests/support/python_tests.sh numpy tests/python/test_providers.py
