# scripts/config_from_onnx.py, on graphs made with the onnx package.
TEST_PROGRAMS += tests/models/test_models.sh
