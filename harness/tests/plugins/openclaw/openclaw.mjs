// An installation has a launcher. No test starts this one.
