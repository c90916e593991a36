# The weekly window is a setting of the built-in policy.
gitopsctl:
  settings:
    maintenance:
      appliesTo: all
      windows:
        - {days: [Saturday], start: "22:00", end: "04:00", timeZone: Europe/Berlin}

# Freezes are this example's own data, which freeze.rego reads.
freezes:
  - {name: winter sale, from: "2030-11-25T00:00:00+01:00", until: "2030-12-03T00:00:00+01:00"}
