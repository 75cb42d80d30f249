# The reference for the recurrence rules of calendars.
pip_install ical python-dateutil==4.0.0
export VAULTRUN_TEST_DATEUTIL="$CI_TOOLS/ical/bin/python"
