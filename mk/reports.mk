# The report forms are read back by other people's parsers, and by a browser.
TEST_PROGRAMS += tests/reports/test_forms.sh
