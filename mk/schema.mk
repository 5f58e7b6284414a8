# The config schema is tried with a real validator.
TEST_PROGRAMS += tests/generated/test_schema.sh
