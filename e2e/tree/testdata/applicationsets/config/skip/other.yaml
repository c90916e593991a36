id: skipped
